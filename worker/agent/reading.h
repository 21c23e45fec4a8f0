// What the reading tools of coders and judges show. Results are bounded, say so when they are cut,
// and are marked as data. Paths have been through RepositoryPath.
#pragma once

#include <absl/functional/function_ref.h>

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

// A file's bytes, if it has no more than this many.
using ReadBytes = absl::FunctionRef<absl::StatusOr<std::string>(size_t most)>;
// Returns whether to go on.
using FileVisitor = std::function<bool(const std::string& path, ReadBytes read)>;
// Visits some set of files.
using FileWalk = std::function<absl::Status(const FileVisitor&)>;

// Of the files at or under `path`. Valid while `repository` is.
FileWalk WalkTree(const Repository& repository, std::string tree, std::string path);

// The walk's files, all under `folder`; if they are too many, only that folder's own entries.
absl::StatusOr<std::string> ShowFolder(const FileWalk& walk, const std::string& folder);
inline absl::StatusOr<std::string> ShowFolder(const Repository& repository, const std::string& tree,
                                              const std::string& folder) {
  return ShowFolder(WalkTree(repository, tree, folder), folder);
}

// The lines that match an RE2 `pattern`, in the walk's text files.
absl::StatusOr<std::string> ShowMatches(const FileWalk& walk, const std::string& pattern);
inline absl::StatusOr<std::string> ShowMatches(const Repository& repository,
                                               const std::string& tree, const std::string& path,
                                               const std::string& pattern) {
  return ShowMatches(WalkTree(repository, tree, path), pattern);
}

// Empty if it is too large to search, is not text, or is no plain file.
absl::StatusOr<std::string> SearchableText(ReadBytes read);

// Visits the files at or under `path` until `visit` returns false.
absl::Status ForEachFile(
    const Repository& repository, const std::string& tree, const std::string& path,
    const std::function<bool(const std::string& path, const TreeEntry&)>& visit);

// `text` as a data block, cut to fit a result. `advice` says how to see the rest.
std::string ShowBounded(std::string_view kind, std::string_view text, std::string_view advice);

}  // namespace snodo
