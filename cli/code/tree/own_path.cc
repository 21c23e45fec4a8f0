#include "cli/code/tree/own_path.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "cli/code/settings/settings.h"
#include "common/base/process.h"
#include "common/config/toolchains.h"

namespace snodo::code {
namespace {

// As many as Linux follows.
constexpr int kMostLinks = 40;

// Follows one link at a time, since a command could aim elsewhere any that lies in `folders`.
bool PassesThrough(const Path& path, const std::vector<Path>& folders, int links = 0) {
  Path reached;
  for (auto part = path.begin(); part != path.end(); ++part) {
    reached = (reached / *part).lexically_normal();
    if (std::ranges::any_of(folders, [&](const Path& folder) { return IsWithin(reached, folder); }))
      return true;
    std::error_code not_a_link;
    Path onward = reached.parent_path() / std::filesystem::read_symlink(reached, not_a_link);
    if (not_a_link) continue;
    while (++part != path.end()) onward /= *part;
    return links == kMostLinks || PassesThrough(onward, folders, links + 1);
  }
  return false;
}

}  // namespace

void NarrowOwnPath(const Place& place) {
  // No command runs in any other.
  if (!place.CheckIsProject().ok()) return;
  const Path home = SnoHome();
  const std::vector<Path> writable = {place.root, place.origin, home / "worktrees",
                                      home / "projects"};
  const std::string whole = GetEnv("PATH");
  std::vector<std::string_view> entries = absl::StrSplit(whole, ':');
  const size_t dropped = std::erase_if(entries, [&](std::string_view entry) {
    return !entry.starts_with('/') || PassesThrough(entry, writable);
  });
  if (dropped == 0) return;
  setenv(kToolchainPathVariable, whole.c_str(), /*replace=*/1);
  setenv(kAgentTreeVariable, place.origin.c_str(), /*replace=*/1);
  // To a shell, an empty one means the current folder.
  setenv("PATH", entries.empty() ? "/usr/bin:/bin" : absl::StrJoin(entries, ":").c_str(),
         /*replace=*/1);
}

}  // namespace snodo::code
