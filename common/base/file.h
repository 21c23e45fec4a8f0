// Files and folders, with errors as Status.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/status.h"

namespace snodo {

using Path = std::filesystem::path;

// Receives a stream of bytes. An error stops the stream.
using ByteSink = std::function<absl::Status(std::string_view)>;
// Writes a stream of bytes to the sink that it is given.
using ByteSource = std::function<absl::Status(const ByteSink&)>;

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  int get() const { return fd_; }
  bool is_open() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// The status for `errno` after trying to `verb` a path.
absl::Status FileError(std::string_view verb, const Path& path);

// Close-on-exec.
absl::StatusOr<Fd> OpenFile(const Path& path, int flags, mode_t mode = 0644);
absl::Status WriteAll(int fd, std::string_view bytes);
absl::Status ReadAll(int fd, const ByteSink& sink);

// NOT_FOUND if absent, OUT_OF_RANGE if longer than `max_bytes`.
absl::StatusOr<std::string> ReadFile(const Path& path, size_t max_bytes);

// Creates or truncates. Does not follow a link at `path`.
absl::Status WriteFile(const Path& path, std::string_view bytes, mode_t mode = 0644);

// Durable and atomic. If `path` is a link, its target is replaced.
absl::Status ReplaceFile(const Path& path, std::string_view bytes, mode_t mode = 0644);

// Returns the file's contents, first storing `make()` there (mode 0600) if it is absent. Of
// processes that race, all get the same contents.
absl::StatusOr<std::string> ReadOrCreateFile(const Path& path,
                                             const std::function<std::string()>& make);

// Creates missing parents too. `mode` applies to the last folder.
absl::Status MakeFolders(const Path& path, mode_t mode = 0755);

// Sorted names.
absl::StatusOr<std::vector<std::string>> ListFolder(const Path& path);

bool Exists(const Path& path);
bool IsFolder(const Path& path);

// Whether `path` is `folder` or lies under it, by spelling alone.
bool IsWithin(const Path& path, const Path& folder);

// Removes a file or a whole folder, whatever its permissions. Follows no link. Absent is fine.
absl::Status RemoveTree(const Path& path);

// An exclusive lock, held until the result is closed. Without `wait`, UNAVAILABLE if it is taken.
absl::StatusOr<Fd> LockFile(const Path& path, bool wait);

// A new private folder, removed with everything in it on destruction.
class TempFolder {
 public:
  static absl::StatusOr<TempFolder> Create(const Path& parent);
  TempFolder(TempFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~TempFolder();

  const Path& path() const { return path_; }

 private:
  explicit TempFolder(Path path) : path_(std::move(path)) {}
  Path path_;
};

}  // namespace snodo
