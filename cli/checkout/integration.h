// The user's copy of a plan's integration branch. The controller holds the real one.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/checkout/repository.h"
#include "common/client/client.h"

namespace snodo {

// Brings the copy up to date, unless it is checked out or has commits of a person's own that have
// not been through the gate. If its notes cannot be written, `warn` is told, and the next call
// tries again.
absl::Status MirrorIntegration(const Client& client, const UserRepository& repository,
                               const v1::Plan& plan,
                               const std::function<void(const absl::Status&)>& warn);

// Such commits, if there are any that `target_tip` lacks. `held` is empty before the first run.
absl::StatusOr<std::optional<v1::ImportSource>> FindHandWork(const UserRepository& repository,
                                                             const std::string& branch,
                                                             const v1::Integration& held,
                                                             const std::string& target_tip);

}  // namespace snodo
