#include "controller/core/model_listing.h"

#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/models/access.h"
#include "common/net/http.h"

namespace snodo {
namespace {

constexpr int kMaxPages = 200;

// Where each kind of provider puts its list.
const Json& Entries(const Json& page) {
  for (const char* name : {"data", "models", "result"}) {
    if (Member(page, name).is_array()) return Member(page, name);
  }
  return Member(page, "data");
}

// The parameter that asks for the next page; empty at the last.
std::string NextPage(const Json& page, int number) {
  if (Member(page, "has_more") == true) return "after_id=" + UrlEscape(TextMember(page, "last_id"));
  if (const std::string token = TextMember(page, "nextPageToken"); !token.empty())
    return "pageToken=" + UrlEscape(token);
  const Json& counts = Member(page, "result_info");
  const bool more = !Entries(page).empty() &&
                    number * IntMember(counts, "per_page") < IntMember(counts, "total_count");
  return more ? absl::StrCat("page=", number + 1) : "";
}

v1::ListedModel ReadModel(const Json& entry) {
  // Gemini's entries have no id, and Cloudflare's id is not the name to call.
  const std::string name = TextMember(entry, "name");
  const bool by_name = !entry.contains("id") || name.starts_with('@');
  v1::ListedModel model;
  model.set_id(by_name ? std::string(absl::StripPrefix(name, "models/")) : TextMember(entry, "id"));
  model.set_display_name(by_name        ? TextMember(entry, "displayName")
                         : name.empty() ? TextMember(entry, "display_name")
                                        : name);
  for (const char* field : {"context_length", "context_window", "max_context_length",
                            "max_input_tokens", "max_model_len", "inputTokenLimit"}) {
    if (IntMember(entry, field) > 0)
      model.mutable_facts()->set_context_tokens(IntMember(entry, field));
  }
  return model;
}

absl::StatusOr<Json> FetchPage(const v1::ListModelsRequest& request, const std::string& parameter,
                               const Cancellation& stop) {
  const char* joint = parameter.empty() ? "" : absl::StrContains(request.url(), '?') ? "&" : "?";
  ABSL_ASSIGN_OR_RETURN(
      const HttpResponse response,
      HttpFetch({.url = absl::StrCat(request.url(), joint, parameter),
                 .headers = ProviderHeaders(request.endpoint(), request.credentials()),
                 .silence = absl::Seconds(20),
                 .method = "GET"},
                stop));
  if (response.status != 200) {
    return FailedPrecondition(
        "HTTP ", response.status,
        response.status == 401 || response.status == 403 ? " (check the key)" : "", ": ",
        FirstLine(MaskKey(request.endpoint(), request.credentials(), response.body), 300));
  }
  ABSL_ASSIGN_OR_RETURN(Json page, ParseJson(response.body));
  // Some send the list alone.
  if (page.is_array()) page = Json{{"data", page}};
  if (!Entries(page).is_array())
    return FailedPrecondition("that is no list of models; set the provider's `models_endpoint`");
  return page;
}

}  // namespace

absl::StatusOr<v1::ListModelsResponse> FetchModels(const v1::ListModelsRequest& request,
                                                   const Cancellation& stop) {
  std::map<std::string, v1::ListedModel> models;
  std::string parameter;
  for (int number = 1; number == 1 || !parameter.empty(); ++number) {
    if (number > kMaxPages) return OverLimit(request.url(), " has more than ", kMaxPages, " pages");
    const absl::StatusOr<Json> page = FetchPage(request, parameter, stop);
    // UNAVAILABLE would tell the caller that this controller is.
    if (!page.ok()) return FailedPrecondition(request.url(), ": ", page.status().message());
    for (const Json& entry : Entries(*page)) {
      if (v1::ListedModel model = ReadModel(entry); !model.id().empty())
        models.emplace(std::string(model.id()), model);
    }
    parameter = NextPage(*page, number);
  }
  v1::ListModelsResponse response;
  for (auto& [id, model] : models) *response.add_models() = std::move(model);
  return response;
}

}  // namespace snodo
