#include "cli/flow/model_lists.h"

#include "cli/local/stack.h"
#include "common/base/limits.h"
#include "common/config/model_choices.h"
#include "common/config/provider_block.h"

namespace snodo {
namespace {

bool IsFresh(const Path& file) {
  std::error_code absent;
  const auto written = last_write_time(file, absent);
  return !absent &&
         std::filesystem::file_time_type::clock::now() - written < std::chrono::hours(24);
}

}  // namespace

absl::StatusOr<ModelLists> ModelLists::Open() {
  ABSL_ASSIGN_OR_RETURN(Config config, LoadUserConfig());
  ABSL_ASSIGN_OR_RETURN(Client client, Connect());
  Project project;
  if (client.team()) {
    ABSL_ASSIGN_OR_RETURN(project, Project::Find());
  }
  return ModelLists(std::move(config), std::move(client), project.id);
}

absl::StatusOr<std::vector<std::string>> ModelLists::Providers() const {
  if (!client_.team()) return UsableProviders(config_);
  v1::ListProvidersRequest request;
  request.set_project_id(project_id_);
  ABSL_ASSIGN_OR_RETURN(const auto response, client_.Call(&ModelStub::ListProviders, request));
  return std::vector<std::string>(response.providers().begin(), response.providers().end());
}

absl::StatusOr<v1::ListModelsResponse> ModelLists::Models(const std::string& provider,
                                                          bool afresh) const {
  v1::ListModelsRequest request;
  if (client_.team()) {
    request.set_project_id(project_id_);
    request.mutable_endpoint()->set_provider(provider);
    return client_.Call(&ModelStub::ListModels, request);
  }
  ABSL_ASSIGN_OR_RETURN(request, DescribeListing(config_, provider));
  // Another key may see other models.
  const Path file =
      SnodoHome() / "models" /
      HashFields({request.url(), request.credentials().SerializeAsString()}).substr(0, 16);
  v1::ListModelsResponse listing;
  if (afresh || !IsFresh(file) ||
      !listing.ParseFromString(ReadFile(file, limits::kMessageBytes).value_or("?"))) {
    ABSL_ASSIGN_OR_RETURN(listing, client_.Call(&ModelStub::ListModels, request));
    ABSL_RETURN_IF_ERROR(MakeFolders(file.parent_path(), 0700));
    ABSL_RETURN_IF_ERROR(ReplaceFile(file, listing.SerializeAsString(), 0600));
  }
  ABSL_RETURN_IF_ERROR(AddKnownFacts(config_, provider, listing));
  return listing;
}

}  // namespace snodo
