// Where a conversation works.
#pragma once

#include <string>

#include "common/base/file.h"

namespace snodo::code {

struct Place {
  // The repository that holds the current folder or, outside any, that folder.
  static absl::StatusOr<Place> Find();

  Path folder() const { return subdirectory.empty() ? root : root / subdirectory; }
  // Where the project's conversations and caches are kept.
  Path store() const;
  bool is_worktree() const { return root != origin; }
  // Refuses a root that holds the user's home or keys, since tools may read all of it.
  absl::Status CheckIsProject() const;
  // Refuses a `.git` that has appeared at or above the current folder, whose configuration git
  // would obey.
  absl::Status CheckNoNewRepository() const;

  // With no link in it.
  Path root;
  std::string subdirectory;
  bool in_git = false;
  // The user's own tree: `root`, unless that is a worktree of ours.
  Path origin;
  // The snodo project that governed it at the start, so that no command can put another in its way.
  Path governed;
  // For a worktree: its branch, and the one that it left.
  std::string branch;
  std::string base_branch;
};

}  // namespace snodo::code
