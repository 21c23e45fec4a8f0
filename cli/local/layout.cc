#include "cli/local/layout.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/digest.h"

namespace snodo {
namespace {

// Leaves room, in an address of 107 bytes, for the names of the sockets.
constexpr size_t kMaxSocketFolderBytes = 80;

}  // namespace

StackLayout::StackLayout(const Path& home) : root(home / "stack"), sockets(root / "run") {
  const auto plain = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("/._-", c); };
  if (sockets.native().size() > kMaxSocketFolderBytes ||
      !std::ranges::all_of(sockets.native(), plain)) {
    sockets = absl::StrCat("/tmp/snodo-", getuid(), "-", Sha256Hex(root.native()).substr(0, 16));
  }
}

absl::Status StackLayout::Create() const {
  if (!IsFolder(root.parent_path())) ABSL_RETURN_IF_ERROR(MakeFolders(root.parent_path(), 0700));
  for (const Path& folder : {root, sockets}) {
    struct stat status{};
    if (lstat(folder.c_str(), &status) != 0) {
      ABSL_RETURN_IF_ERROR(MakeFolders(folder, 0700));
      if (lstat(folder.c_str(), &status) != 0) return FileError("read", folder);
    }
    if (!S_ISDIR(status.st_mode) || status.st_uid != getuid() || (status.st_mode & 0077) != 0) {
      return absl::PermissionDeniedError(
          absl::StrCat(folder.native(),
                       " must be a folder that you own and others cannot enter; `chmod 700` it, or "
                       "choose another SNODO_HOME"));
    }
  }
  return absl::OkStatus();
}

}  // namespace snodo
