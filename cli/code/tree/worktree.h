// Worktrees of our own, under `~/.sno/worktrees/`, and the commits that work is handed on in.
#pragma once

#include <string>
#include <vector>

#include "cli/code/tree/user_tree.h"

namespace snodo::code {

struct WorkName {
  // From the prompt's own words.
  static WorkName Guess(std::string_view prompt);
  // From a model's `type: title`; nothing if it is not in that form.
  static std::optional<WorkName> Parse(std::string_view reply);

  // fix, feat, refactor, docs, test or chore.
  std::string type;
  std::string title;
};

// At the last commit of `from`, on a new branch `sno/{type}-{slug}-{id}`.
absl::StatusOr<Place> MakeWorktree(const Place& from, const WorkName& name);
// With its branch.
absl::Status RemoveWorktree(const Place& worktree);

// Changed or staged files that git tracks.
absl::StatusOr<std::vector<std::string>> UncommittedPaths(const UserTree& tree);

// Stages those of `paths` that git does not ignore, or with null every file, and returns a commit
// of all that is staged: HEAD itself, if that is nothing. No branch moves. Refuses a file that
// needs a filter.
absl::StatusOr<std::string> CommitStaged(const UserTree& tree,
                                         const std::vector<std::string>* paths,
                                         const std::string& message);

// Commits every change in a worktree to its branch. Fails, naming the worktree, if anything that
// git does not ignore is left.
absl::Status SaveWorktree(const UserTree& tree, const std::string& message);

}  // namespace snodo::code
