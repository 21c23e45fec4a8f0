// Cuts a change into pieces that each fit in one call to a judge.
#pragma once

#include <string>
#include <vector>

#include "common/base/limits.h"
#include "common/git/repository.h"

namespace snodo {

inline constexpr size_t kDiffPartBytes = 120 * limits::kKiB;
inline constexpr size_t kMaxDiffParts = 8;

struct DiffParts {
  // At least one.
  std::vector<std::string> parts;
  // A line for each changed file.
  std::string file_list;
  // Files that are not text, or that do not fit whole in the parts.
  std::vector<std::string> unread;
};

// Smaller files go first, so that a huge one cannot push the rest out of sight.
absl::StatusOr<DiffParts> SplitDiff(const Repository& repository, const std::string& base,
                                    const std::string& commit, size_t part_bytes);

}  // namespace snodo
