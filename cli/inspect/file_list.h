// The paths of a repository's files, as git lists them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.h"

namespace snodo {

// Paths are from the repository's top. A folder is written with its last slash, and the top as "".
class FileList {
 public:
  FileList() = default;
  // On disk, and not ignored.
  static absl::StatusOr<FileList> Present(const Path& top);
  // In HEAD; none before the first commit.
  static absl::StatusOr<FileList> Committed(const Path& top);

  bool Has(std::string_view file) const;
  // At any depth, in order.
  std::span<const std::string> Under(std::string_view folder) const;
  // Whether any file matches an entry such as a module's `paths` hold.
  bool Matches(std::string_view entry) const;
  // Whether `folder` holds a Markdown file, at any depth.
  bool HasMarkdown(std::string_view folder) const;

 private:
  explicit FileList(std::vector<std::string> paths);

  std::vector<std::string> paths_;
};

std::string_view FolderOf(std::string_view path);
// The folder above `folder`, which is not the top.
std::string_view ParentOf(std::string_view folder);
// `path`, as a person may have written it, as a folder.
std::string AsFolder(const Path& path);
// The folder that holds everything that a module's `entry` can match.
std::string FixedFolderOf(std::string_view entry);
bool IsMarkdown(std::string_view path);

}  // namespace snodo
