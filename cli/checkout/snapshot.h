// Makes commits on top of HEAD that no branch points to. The index and the files stay as they are.
#pragma once

#include "cli/checkout/repository.h"

namespace snodo {

// Of what is staged. Each returns HEAD itself if nothing differs from it.
absl::StatusOr<std::string> CommitIndex(const UserRepository& repository,
                                        const std::string& message);
// Of the files under the repository's `folder()` that git does not ignore.
absl::StatusOr<std::string> CommitWorkingTree(const UserRepository& repository,
                                              const std::string& message);

}  // namespace snodo
