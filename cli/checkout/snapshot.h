// Makes commits on top of HEAD that no branch points to. The index and the files stay as they are.
#pragma once

#include "cli/checkout/repository.h"

namespace snodo {

// Of what is staged, with `head` as its parent. Each returns the parent if nothing differs from it.
absl::StatusOr<std::string> CommitIndex(const UserRepository& repository, const std::string& head,
                                        const std::string& message);
// Of the files under the repository's `folder()` that git does not ignore, but for SNODO_HOME.
absl::StatusOr<std::string> CommitWorkingTree(const UserRepository& repository,
                                              const std::string& head, const std::string& message);

// `arguments`, and then the paths for git, run in `folder`, of all that is there but SNODO_HOME.
std::vector<std::string> OnAllButHome(std::vector<std::string> arguments, const Path& folder);

}  // namespace snodo
