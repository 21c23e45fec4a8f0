// Starts, follows and shows recons.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/checkout/repository.h"
#include "cli/flow/open_project.h"
#include "cli/shell/command.h"

namespace snodo {

// Asks about the last commit of `repository`. `request` has the project, which the controller
// knows, the query, paths and options.
absl::StatusOr<v1::Recon> StartRecon(const Client& client, const UserRepository& repository,
                                     v1::StartReconRequest request);

// Returns the recon once it has ended, or with `snapshot` as it is now. `on_done` sees each agent
// that has finished, once. CANCELLED on Ctrl-C.
absl::StatusOr<v1::Recon> WatchRecon(
    const Client& client, const v1::Recon& recon, bool snapshot,
    const std::function<void(const v1::ReconAgent&, int number)>& on_done = nullptr);

// Prints each answer as it comes, or the whole for `--json`. Exits 1 if the recon has failed.
Outcome ShowRecon(const Client& client, const v1::Recon& recon, bool snapshot, const Args& args);

struct Probed {
  std::string model;
  // From a team server: who uses the model.
  std::string roles;
  // Empty if it answered.
  std::string error;
};
// In the order of the request's models, or of a team server's own.
absl::StatusOr<std::vector<Probed>> ProbeModels(const Client& client,
                                                v1::StartProbeRequest request);

}  // namespace snodo
