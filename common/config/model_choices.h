// Chooses the models for work that belongs to no task: a recon, a probe, or a provider's list.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "snodo/v1/model_service.pb.h"

namespace snodo {

inline constexpr int kMaxReconAgents = 16;

// Each of these adds the keys that it needs to `credentials`, and fails if one is missing.
absl::StatusOr<v1::ReconSettings> ChooseReconSettings(const Config& config,
                                                      const v1::ReconOptions& options,
                                                      v1::Credentials& credentials);

struct ModelInUse {
  // With one endpoint.
  v1::ModelSettings settings;
  std::string roles;
};
// Each model of a run and of a recon, once.
absl::StatusOr<std::vector<ModelInUse>> ModelsInUse(const Config& config,
                                                    const v1::RunSettings& run,
                                                    v1::Credentials& credentials);

// For the provider of that name: all but the project.
absl::StatusOr<v1::ListModelsRequest> DescribeListing(const Config& config, std::string_view name);
// Replaces what the provider said of each model with what a run would go by, where that is known.
absl::Status AddKnownFacts(const Config& config, std::string_view name,
                           v1::ListModelsResponse& listing);

}  // namespace snodo
