// The models that providers offer.
#pragma once

#include <string>
#include <vector>

#include "cli/flow/open_project.h"

namespace snodo {

// Reaches the user's own providers, or a team server's.
class ModelLists {
 public:
  static absl::StatusOr<ModelLists> Open();

  const Config& config() const { return config_; }
  const Client& client() const { return client_; }
  absl::StatusOr<std::vector<std::string>> Providers() const;
  // With the facts that a run would go by. A provider's answer is kept for a day, unless `afresh`.
  absl::StatusOr<v1::ListModelsResponse> Models(const std::string& provider, bool afresh) const;

 private:
  ModelLists(Config config, Client client, std::string project_id)
      : config_(std::move(config)),
        client_(std::move(client)),
        project_id_(std::move(project_id)) {}

  Config config_;
  Client client_;
  std::string project_id_;
};

}  // namespace snodo
