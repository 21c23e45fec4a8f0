// Chooses a run's coder and models from its flags, its rules and the caller's configuration.
#pragma once

#include <map>
#include <string>

#include "common/config/config.h"
#include "snodo/v1/task.pb.h"

namespace snodo {

struct RunRequest {
  const v1::Rules& rules;
  v1::RunOptions options;
  // As in `Task.model_overrides`.
  std::map<std::string, std::string> model_overrides;
  // No coder or classifier will run, so they need no key.
  bool judges_only = false;
  // Commands run in a container of `sandbox.image`.
  bool in_container = false;
  // The configuration is a team server's, where nobody is signed in to a coder.
  bool on_server = false;
  // For the task that implements a council's decision, whose members then code and review.
  v1::CouncilLink council;
};

// Adds to `credentials` the keys that the run needs, and fails if one is missing. Leaves
// `sandbox` unset.
absl::StatusOr<v1::RunSettings> ChooseRunSettings(const Config& config, const RunRequest& request,
                                                  v1::Credentials& credentials);

}  // namespace snodo
