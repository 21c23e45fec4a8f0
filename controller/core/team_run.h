// What a run takes from a team server, where a laptop takes it from the caller: models, keys, the
// sandbox and the remote. Nothing that a caller sends can aim a key elsewhere.
#pragma once

#include "common/config/run_settings.h"
#include "controller/core/backend.h"
#include "controller/landing/code_host.h"

namespace snodo {

// Both refuse a model that the caller chose and the server does not allow.
absl::Status CheckModel(const Config& config, const std::string& model);
absl::StatusOr<v1::RunSettings> TeamSettings(const Config& config, const RunRequest& run,
                                             v1::Credentials& credentials);

v1::SandboxSettings TeamSandbox(const Config& config);

// `name` is what the project's people call the remote.
absl::StatusOr<v1::Remote> TeamRemote(const Config& config, const ProjectRecord& project,
                                      const std::string& name, v1::RemoteAccess& access);

// The project's code host. On a laptop, that is the one which the caller describes.
absl::StatusOr<std::unique_ptr<CodeHost>> ReachCodeHost(Backend& backend,
                                                        const std::string& project_id,
                                                        v1::Remote remote, v1::RemoteAccess access);
// The access for a remote that a task has already. Refused if the project's has changed since.
absl::Status AddTeamAccess(Backend& backend, const v1::Task& task, v1::Credentials& credentials);

// Replaces access that was stored, which names the files of whichever controller stored it and the
// token of that time. Does nothing on a laptop.
absl::Status RenewTeamAccess(Backend& backend, const std::string& project_id,
                             const v1::Checkout& checkout, v1::RemoteAccess& access);

// Checks that the caller's roles let them decide, and gives what follows the server's settings and
// keys in place of the caller's.
absl::Status AdmitTeamDecision(Backend& backend, const Caller& caller, const v1::Task& task,
                               input::Decide& decide, v1::Credentials& credentials);

// Whether the caller's roles let them act in that mode of the project's current protocol.
absl::Status CheckMode(const Caller& caller, const std::string& project_id,
                       const v1::Protocol& protocol, const std::string& mode_id);

// A task or plan is for those who have had a hand in it, and for the project's administrators.
absl::Status CheckOwner(const Caller& caller, const std::string& project_id,
                        const std::vector<std::string>& owners);

}  // namespace snodo
