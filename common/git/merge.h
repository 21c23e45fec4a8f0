// Re-applies a commit's change to another commit.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/git/repository.h"

namespace snodo {

struct Reapplied {
  // With the conflicting paths as `onto` has them.
  std::string tree;
  std::vector<std::string> conflicting_paths;
};

// The tree of `onto`, with the difference between `base` and `commit` merged in.
absl::StatusOr<Reapplied> Reapply(Repository& repository, std::string_view base,
                                  std::string_view commit, std::string_view onto);

}  // namespace snodo
