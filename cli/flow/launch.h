// Gathers what a task needs from its caller: configuration, keys, toolchains and code.
#pragma once

#include "cli/checkout/repository.h"
#include "cli/flow/open_project.h"
#include "cli/shell/command.h"
#include "common/config/run_settings.h"

namespace snodo {

absl::StatusOr<v1::SandboxSettings> ChooseSandbox(const Config& config, const Path& checkout,
                                                  bool in_container);

// Fails if a key that the run needs is missing.
absl::Status ChooseSettings(const RunRequest& run, const Path& checkout, v1::RunSettings& settings,
                            v1::Credentials& credentials);

// Also uploads the tip of the current branch.
absl::StatusOr<v1::Launch> PrepareLaunch(const GovernedProject& open, const RunRequest& run);
// The same for another branch.
absl::StatusOr<v1::Launch> PrepareLaunch(const GovernedProject& open, const RunRequest& run,
                                         UserRepository::Head head);

// The task's own choices, for a command that takes it further.
RunRequest Continuing(const v1::Task& task, const v1::Rules& rules);

absl::StatusOr<v1::Remote> ReachRemote(const ConnectedProject& open, const std::string& name,
                                       v1::RemoteAccess& access);
// For a command that takes up a task which is delivered to a remote.
absl::Status AddRemoteAccess(const ConnectedProject& open, const v1::Task& task,
                             v1::Credentials& credentials);

// A pull or merge request at the code host of the remote of that name.
absl::StatusOr<v1::GetChangeRequestResponse> ReadChangeRequest(const ConnectedProject& open,
                                                               const std::string& remote,
                                                               int number, bool in_full);

// Takes --model, --coder, --mock and --sandbox.
void ApplyFlags(const Args& args, RunRequest& run);

}  // namespace snodo
