#include "controller/core/provider_check.h"

#include "common/models/access.h"
#include "common/net/http.h"

namespace snodo {
namespace {

std::string Ask(const v1::ModelEndpoint& endpoint, const v1::Credentials& credentials,
                const Cancellation& stop) {
  const HttpRequest request{.url = endpoint.base_url() + "/models",
                            .headers = ProviderHeaders(endpoint, credentials),
                            .silence = absl::Seconds(10),
                            .method = "GET"};
  const absl::StatusOr<HttpResponse> response =
      HttpStream(request, stop, [](std::string_view) { return absl::OkStatus(); });
  if (!response.ok())
    return absl::StrCat(request.url,
                        " cannot be reached from the controller: ", response.status().message());
  if (response->status / 100 == 2) return "";
  const bool refused = response->status == 401 || response->status == 403;
  return absl::StrCat(
      request.url, " gave ", response->status,
      refused ? ", so the key is not accepted" : ", so the key could not be checked");
}

}  // namespace

v1::CheckProvidersResponse CheckProviders(const v1::RunSettings& settings,
                                          const v1::Credentials& credentials,
                                          const Cancellation& stop) {
  std::vector<v1::ModelSettings> models = {settings.coder_model(), settings.classifier_model()};
  for (const auto& [validator, model] : settings.judge_models()) models.push_back(model);
  std::map<std::string, v1::ModelEndpoint> by_provider;
  for (const v1::ModelSettings& model : models) {
    for (const v1::ModelEndpoint& endpoint : model.endpoints())
      by_provider.emplace(endpoint.provider(), endpoint);
  }
  v1::CheckProvidersResponse response;
  for (const auto& [provider, endpoint] : by_provider) {
    v1::ProviderCheck& check = *response.add_checks();
    check.set_provider(provider);
    check.set_problem(Ask(endpoint, credentials, stop));
  }
  return response;
}

}  // namespace snodo
