// Reads and writes an overlay's folders while it is not mounted, as the kernel would show them.
// Follows no link, so nothing that a command left there can lead outside.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.h"

namespace snodo {

// Marks a name as deleted from the layers below.
bool IsWhiteout(const struct stat& file);
// A folder that hides those of its name in the layers below.
bool IsOpaque(const Path& folder);

// Paths are relative, with no `.` or `..`.
class Layers {
 public:
  // Topmost first. Only the first is ever written.
  explicit Layers(std::vector<Path> folders) : folders_(std::move(folders)) {}

  const std::vector<Path>& folders() const { return folders_; }

  // A regular file's contents.
  absl::StatusOr<std::string> Read(std::string_view path, size_t max_bytes) const;
  // Makes missing folders. A file that exists keeps its permissions.
  absl::Status Write(std::string_view path, std::string_view contents,
                     std::optional<mode_t> mode = std::nullopt) const;
  absl::Status Link(std::string_view path, const std::string& target) const;
  // Removes a file, a link, or a folder with all that is in it.
  absl::Status Remove(std::string_view path) const;

 private:
  struct Found {
    Path real;
    struct stat file;
  };
  // NOT_FOUND if absent.
  absl::StatusOr<Found> Find(std::string_view path) const;
  // Readies the top layer to take a new entry at `path`, and returns where that goes.
  absl::StatusOr<Path> Clear(std::string_view path) const;

  std::vector<Path> folders_;
};

}  // namespace snodo
