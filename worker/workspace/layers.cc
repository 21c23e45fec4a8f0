#include "worker/workspace/layers.h"

#include <absl/strings/str_split.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/base/text.h"

namespace snodo {
namespace {

constexpr const char* kOpaqueAttribute = "user.overlay.opaque";

absl::Status NotPlain(std::string_view path, const Path& real, const struct stat& file,
                      std::string_view wanted) {
  std::error_code ignored;
  if (!S_ISLNK(file.st_mode)) return FailedPrecondition(PrintablePath(path), " is not a ", wanted);
  return FailedPrecondition(PrintablePath(path), " is a symbolic link to ",
                            PrintablePath(std::filesystem::read_symlink(real, ignored).native()));
}

}  // namespace

bool IsWhiteout(const struct stat& file) { return S_ISCHR(file.st_mode) && file.st_rdev == 0; }

bool IsOpaque(const Path& folder) {
  char value = 0;
  return lgetxattr(folder.c_str(), kOpaqueAttribute, &value, 1) == 1 && value == 'y';
}

absl::StatusOr<Layers::Found> Layers::Find(std::string_view path) const {
  std::vector<Path> folders = folders_;
  std::optional<Found> found;
  for (const std::string_view name : absl::StrSplit(path, '/')) {
    if (found && !S_ISDIR(found->file.st_mode)) {
      return NotPlain(path.substr(0, name.data() - path.data() - 1), found->real, found->file,
                      "folder");
    }
    found.reset();
    std::vector<Path> inner;
    for (const Path& folder : folders) {
      Found entry{folder / name};
      if (lstat(entry.real.c_str(), &entry.file) != 0) {
        if (errno == ENOENT) continue;
        return absl::ErrnoToStatus(errno, PrintablePath(path));
      }
      if (!found && !IsWhiteout(entry.file)) found = entry;
      if (!S_ISDIR(entry.file.st_mode)) break;
      inner.push_back(entry.real);
      if (IsOpaque(entry.real)) break;
    }
    if (!found) return NotFound(PrintablePath(path), " does not exist");
    folders = std::move(inner);
  }
  return *found;
}

absl::StatusOr<std::string> Layers::Read(std::string_view path, size_t max_bytes) const {
  ABSL_ASSIGN_OR_RETURN(const Found found, Find(path));
  if (!S_ISREG(found.file.st_mode)) return NotPlain(path, found.real, found.file, "file");
  if (static_cast<size_t>(found.file.st_size) > max_bytes)
    return OverLimit(PrintablePath(path), " is over ", max_bytes, " bytes");
  return ReadFile(found.real, max_bytes);
}

absl::StatusOr<Path> Layers::Clear(std::string_view path) const {
  for (size_t end = path.find('/'); end != std::string_view::npos; end = path.find('/', end + 1)) {
    const std::string_view parent = path.substr(0, end);
    const absl::StatusOr<Found> found = Find(parent);
    if (!found.ok() && !absl::IsNotFound(found.status())) return found.status();
    if (found.ok() && !S_ISDIR(found->file.st_mode))
      return NotPlain(parent, found->real, found->file, "folder");
    const Path real = folders_[0] / parent;
    const bool was_deleted = !found.ok() && unlink(real.c_str()) == 0;
    ABSL_RETURN_IF_ERROR(MakeFolders(real));
    if (was_deleted && lsetxattr(real.c_str(), kOpaqueAttribute, "y", 1, 0) != 0)
      return FileError("create", parent);
  }
  Path real = folders_[0] / path;
  ABSL_RETURN_IF_ERROR(RemoveTree(real));
  return real;
}

absl::Status Layers::Write(std::string_view path, std::string_view contents,
                           std::optional<mode_t> mode) const {
  if (const absl::StatusOr<Found> old = Find(path); old.ok() && !mode) {
    if (!S_ISREG(old->file.st_mode)) return NotPlain(path, old->real, old->file, "file");
    mode = (old->file.st_mode & S_IXUSR) != 0 ? 0755 : 0644;
  }
  ABSL_ASSIGN_OR_RETURN(const Path real, Clear(path));
  return WriteFile(real, contents, mode.value_or(0644));
}

absl::Status Layers::Link(std::string_view path, const std::string& target) const {
  ABSL_ASSIGN_OR_RETURN(const Path real, Clear(path));
  return symlink(target.c_str(), real.c_str()) == 0 ? absl::OkStatus() : FileError("link", path);
}

absl::Status Layers::Remove(std::string_view path) const {
  ABSL_RETURN_IF_ERROR(Find(path).status());
  ABSL_ASSIGN_OR_RETURN(const Path real, Clear(path));
  const bool shows_through = Find(path).ok();
  return !shows_through || mknod(real.c_str(), S_IFCHR, 0) == 0 ? absl::OkStatus()
                                                                : FileError("remove", path);
}

}  // namespace snodo
