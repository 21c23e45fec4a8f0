#include "common/base/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo {
namespace {

namespace fs = std::filesystem;

absl::Status FileError(std::string_view verb, const Path& path, std::error_code error) {
  errno = error.value();
  return error ? snodo::FileError(verb, path) : absl::OkStatus();
}

// Writes a durable file beside `path`, and returns its name.
absl::StatusOr<Path> WriteBeside(const Path& path, std::string_view bytes, mode_t mode) {
  Path temporary = absl::StrCat(path.string(), ".", RandomHex(8));
  ABSL_ASSIGN_OR_RETURN(const Fd file, OpenFile(temporary, O_WRONLY | O_CREAT | O_EXCL, mode));
  if (!WriteAll(file.get(), bytes).ok() || fsync(file.get()) != 0) {
    absl::Status error = snodo::FileError("write", path);
    unlink(temporary.c_str());
    return error;
  }
  return temporary;
}

absl::Status SyncParent(const Path& path) {
  ABSL_ASSIGN_OR_RETURN(const Fd folder, OpenFile(fs::absolute(path).parent_path(), O_RDONLY));
  return fsync(folder.get()) == 0 ? absl::OkStatus() : snodo::FileError("save", path);
}

}  // namespace

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

absl::Status FileError(std::string_view verb, const Path& path) {
  const int error = errno;
  return absl::ErrnoToStatus(error,
                             absl::StrCat("cannot ", verb, " ", PrintablePath(path.native())));
}

absl::StatusOr<Fd> OpenFile(const Path& path, int flags, mode_t mode) {
  Fd file(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file.is_open()) return FileError("open", path);
  return file;
}

absl::Status WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (written < 0) return absl::ErrnoToStatus(errno, "cannot write");
    bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status ReadAll(int fd, const ByteSink& sink) {
  std::array<char, 64 * limits::kKiB> buffer;
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
    if (count < 0) return absl::ErrnoToStatus(errno, "cannot read");
    if (count == 0) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(sink({buffer.data(), static_cast<size_t>(count)}));
  }
}

absl::StatusOr<std::string> ReadFile(const Path& path, size_t max_bytes) {
  ABSL_ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_RDONLY));
  std::string contents;
  const absl::Status status = ReadAll(file.get(), [&](std::string_view bytes) {
    contents.append(bytes);
    if (contents.size() <= max_bytes) return absl::OkStatus();
    return OverLimit("it is larger than the limit of ", max_bytes, " bytes");
  });
  if (!status.ok()) return Annotate(status, PrintablePath(path.native()));
  return contents;
}

absl::Status WriteFile(const Path& path, std::string_view bytes, mode_t mode) {
  ABSL_ASSIGN_OR_RETURN(const Fd file,
                        OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, mode));
  return Annotate(WriteAll(file.get(), bytes), PrintablePath(path.native()));
}

absl::Status ReplaceFile(const Path& path, std::string_view bytes, mode_t mode) {
  std::error_code error;
  const Path target = fs::weakly_canonical(path, error);
  ABSL_RETURN_IF_ERROR(FileError("write", path, error));
  ABSL_ASSIGN_OR_RETURN(const Path temporary, WriteBeside(target, bytes, mode));
  if (rename(temporary.c_str(), target.c_str()) != 0) return FileError("replace", path);
  return SyncParent(target);
}

absl::StatusOr<std::string> ReadOrCreateFile(const Path& path,
                                             const std::function<std::string()>& make) {
  if (!Exists(path)) {
    ABSL_ASSIGN_OR_RETURN(const Path temporary, WriteBeside(path, make(), 0600));
    const bool there = link(temporary.c_str(), path.c_str()) == 0 || errno == EEXIST;
    const absl::Status linked = there ? absl::OkStatus() : FileError("create", path);
    unlink(temporary.c_str());
    ABSL_RETURN_IF_ERROR(linked);
    ABSL_RETURN_IF_ERROR(SyncParent(path));
  }
  return ReadFile(path, limits::kMiB);
}

absl::Status MakeFolders(const Path& path, mode_t mode) {
  if (mkdir(path.c_str(), mode) == 0 || (errno == EEXIST && IsFolder(path)))
    return absl::OkStatus();
  if (errno != ENOENT || !path.has_parent_path()) return FileError("create", path);
  ABSL_RETURN_IF_ERROR(MakeFolders(path.parent_path()));
  if (mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return absl::OkStatus();
  return FileError("create", path);
}

absl::StatusOr<std::vector<std::string>> ListFolder(const Path& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  ABSL_RETURN_IF_ERROR(FileError("list", path, error));
  std::ranges::sort(names);
  return names;
}

bool Exists(const Path& path) { return access(path.c_str(), F_OK) == 0; }

bool IsFolder(const Path& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

bool IsWithin(const Path& path, const Path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

absl::Status RemoveTree(const Path& path) {
  if (unlink(path.c_str()) == 0 || errno == ENOENT || errno == ENOTDIR) return absl::OkStatus();
  if (errno != EISDIR) return FileError("remove", path);
  if (rmdir(path.c_str()) == 0) return absl::OkStatus();
  chmod(path.c_str(), 0700);
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFolder(path));
  for (const std::string& name : names) ABSL_RETURN_IF_ERROR(RemoveTree(path / name));
  return rmdir(path.c_str()) == 0 ? absl::OkStatus() : FileError("remove", path);
}

absl::StatusOr<Fd> LockFile(const Path& path, bool wait) {
  ABSL_ASSIGN_OR_RETURN(Fd file,
                        OpenFile(path, IsFolder(path) ? O_RDONLY : O_RDWR | O_CREAT, 0600));
  if (TEMP_FAILURE_RETRY(flock(file.get(), LOCK_EX | (wait ? 0 : LOCK_NB))) != 0) {
    return FileError("lock", path);
  }
  return file;
}

absl::StatusOr<TempFolder> TempFolder::Create(const Path& parent) {
  Path path = parent / absl::StrCat("snodo-", RandomHex(12));
  ABSL_RETURN_IF_ERROR(MakeFolders(path, 0700));
  return TempFolder(std::move(path));
}

TempFolder::~TempFolder() {
  if (!path_.empty()) RemoveTree(path_).IgnoreError();
}

}  // namespace snodo
