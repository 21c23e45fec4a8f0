// Git packs, by which commits travel. A repository that holds a commit holds its whole tree.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/limits.h"
#include "common/git/repository.h"

namespace snodo {

// Writes what a receiver that holds the commits `held` needs for `commit` and its first parents,
// `depth` commits at most.
absl::Status WritePack(const Repository& repository, std::string_view commit,
                       const std::vector<std::string>& held, const ByteSink& sink,
                       size_t depth = limits::kHistoryDepth);

// Adds a pack's objects. If it fails or is killed, no commit appears without its tree.
absl::Status ImportPack(Repository& repository, const ByteSource& pack);

// Whether every object of `commit` is present, given that those of `basis` (which may be empty)
// are.
absl::Status VerifyComplete(const Repository& repository, std::string_view commit,
                            std::string_view basis);

}  // namespace snodo
