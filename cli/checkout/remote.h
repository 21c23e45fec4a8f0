// The shared repository that a checkout pushes to, described so that a controller can reach it as
// the user's own git would.
#pragma once

#include <string>

#include "cli/checkout/repository.h"
#include "common/config/config.h"

namespace snodo {

absl::StatusOr<v1::Remote> ReadRemote(const UserRepository& repository, const Config& config,
                                      const std::string& name, v1::RemoteAccess& access);

// Turns a local branch into the one that it follows on the remote `name`, at the commit last seen
// there. That is empty if it has never been fetched.
UserRepository::Head OnRemote(const UserRepository& repository, const std::string& name,
                              UserRepository::Head head);

// Makes sure that the repository holds `commit`, fetching the target branch if need be.
absl::Status RequireCommit(const UserRepository& repository, const v1::Checkout& target,
                           const std::string& commit);

}  // namespace snodo
