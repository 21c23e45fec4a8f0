// The files of a Place. Nothing here reads or writes outside its root, whatever links it holds.
#pragma once

#include <absl/base/call_once.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/code/tree/git_drivers.h"
#include "cli/code/tree/place.h"
#include "worker/agent/reading.h"

namespace snodo::code {

// Paths have been through RepositoryPath. Thread-safe.
class UserTree {
 public:
  explicit UserTree(Place place) : place_(std::move(place)) {}

  const Place& place() const { return place_; }
  // A repository of our own, in the project's store.
  absl::StatusOr<Repository> OpenStore() const;

  // Runs git at the root, with its drivers off. Outside a repository, git sees an empty one.
  absl::StatusOr<std::string> Git(std::vector<std::string> arguments,
                                  std::string_view input = "") const;

  absl::StatusOr<GitDrivers> ReadDrivers() const;
  // Those of `paths`, or with null of the tracked files, that need a filter which is off.
  absl::StatusOr<std::vector<std::string>> Filtered(const std::vector<std::string>* paths) const;

  struct Status {
    // As `git status --porcelain` marks it: `?` is untracked, and `!` ignored.
    char staged;
    char unstaged;
    // A folder's ends in a slash.
    std::string path;
  };
  absl::StatusOr<std::vector<Status>> ReadStatus(bool untracked = true) const;

  // The path after following links, if that is still inside.
  absl::StatusOr<std::string> Resolve(const std::string& path) const;
  absl::StatusOr<std::string> Read(const std::string& path, size_t most) const;
  // Leaves out what git ignores.
  absl::Status Walk(const std::string& path, const FileVisitor& visit) const;

  // Each `.snodo`, and where it leads if it is a link. Inside a folder that git ignores, only the
  // top and the way to the current folder are searched.
  using Rules = std::map<Path, Path>;
  absl::StatusOr<Rules> FindRules() const;
  // Renames each that is not among `known`, since a run beside it would adopt its protocol, and
  // says what it did.
  std::vector<std::string> SetAsideNewRules(const Rules& known) const;

  // What could make git or snodo run a program or change its rules: git's folders, hooks and
  // included configuration, and `.snodo/`. Each is absolute, and only a folder of hooks may be
  // absent. Of `.snodo/`, it has the tracked ones, those above the current folder, and `found`.
  std::vector<Path> Guarded(const Rules& found = {}) const;
  // Resolves `path`, and refuses one that is guarded or read-only.
  absl::StatusOr<std::string> Writable(const std::string& path) const;
  // For a resolved path. All or nothing. A file that exists keeps its permissions.
  absl::Status Write(const std::string& path, std::string_view contents) const;

 private:
  struct Layout {
    std::vector<std::string> submodules;
    std::vector<Path> guarded;
    std::vector<Path> hooks;
  };
  const Layout& layout() const;
  Layout ReadLayout() const;
  absl::StatusOr<bool> WalkRepository(const std::string& top, const std::string& path,
                                      const FileVisitor& visit) const;

  const Place place_;
  mutable absl::once_flag once_;
  mutable Layout layout_;
};

// Lists as git reads and writes them with `-z`.
std::vector<std::string_view> SplitAtNuls(std::string_view text);
std::string JoinWithNuls(const std::vector<std::string>& parts);

}  // namespace snodo::code
