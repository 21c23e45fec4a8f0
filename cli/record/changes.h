// Identifies the changes that commits make, as the controller does, but through the user's git.
#pragma once

#include <map>
#include <string>

#include "cli/checkout/repository.h"

namespace snodo {

// `bases` gives, by commit, the one to compare it with. The result has the HashPaths of each commit
// that changes anything.
absl::StatusOr<std::map<std::string, std::string>> HashChangedPaths(
    const UserRepository& repository, const std::map<std::string, std::string>& bases);

// OUT_OF_RANGE if the change is larger than any that passes the gate.
absl::StatusOr<std::string> ReadPatchId(const UserRepository& repository, const std::string& base,
                                        const std::string& commit);

// Whether `commit` has the tree that merging `theirs` into `ours` gives, file by file, with no
// conflict and no renames.
absl::StatusOr<bool> IsMergeOf(const UserRepository& repository, const std::string& base,
                               const std::string& ours, const std::string& theirs,
                               const std::string& commit);

}  // namespace snodo
