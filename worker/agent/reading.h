// What the reading tools of coders and judges show. Results are bounded, say so when they are cut,
// and are marked as data. Paths have been through RepositoryPath.
#pragma once

#include <string>
#include <string_view>

#include "common/base/limits.h"
#include "common/git/diff.h"

namespace snodo {

inline constexpr size_t kToolResultBytes = 48 * limits::kKiB;
inline constexpr size_t kReadableFileBytes = 20 * limits::kMiB;

// A regular file's bytes. For a link, the error names its target.
absl::StatusOr<std::string> ReadFromTree(const Repository& repository, const std::string& tree,
                                         const std::string& path);

// Lines `first` to `last`, counted from 1. Zero stands for that end of the file.
absl::StatusOr<std::string> ShowLines(const std::string& path, std::string_view bytes,
                                      int64_t first, int64_t last);

// Every file under `folder`; if they are too many, only its own entries.
absl::StatusOr<std::string> ShowFolder(const Repository& repository, const std::string& tree,
                                       const std::string& folder);

// The lines that match an RE2 `pattern`, in the text files at or under `path`.
absl::StatusOr<std::string> ShowMatches(const Repository& repository, const std::string& tree,
                                        const std::string& path, const std::string& pattern);

// Visits the files at or under `path` until `visit` returns false.
absl::Status ForEachFile(
    const Repository& repository, const std::string& tree, const std::string& path,
    const std::function<bool(const std::string& path, const TreeEntry&)>& visit);

// `text` as a data block, cut to fit a result. `advice` says how to see the rest.
std::string ShowBounded(std::string_view kind, std::string_view text, std::string_view advice);

}  // namespace snodo
