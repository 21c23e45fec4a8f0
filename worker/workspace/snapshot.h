// Turns what a workspace holds into a tree, as `git add --all` would. It reads plain files only:
// the workspace's own `.git`, with its configuration, hooks and filters, is never looked at.
#pragma once

#include <string>

#include "common/git/repository.h"
#include "worker/workspace/known_secrets.h"
#include "worker/workspace/layers.h"

namespace snodo {

struct SnapshotSource {
  const Layers& layers;
  // The tree that the lower layers hold.
  std::string base_tree;
  // The top layer holds every file, rather than only the changes.
  bool complete = false;
  // What preparation added, which is no part of a change. May be empty.
  Path prepared;
  // An empty folder for this call's own use.
  Path scratch;
  // A file that holds one of these, or is named by one, is written nowhere: every later command can
  // read the repository's objects. Its path, masked, is added to `withheld`.
  const KnownSecrets& secrets;
  std::vector<std::string>& withheld;
};

// Leaves out new files that .gitignore excludes, except under `.snodo/`, where every change must
// come to light. OUT_OF_RANGE past the limits on a change.
absl::StatusOr<std::string> SnapshotTree(Repository& repository, const SnapshotSource& source);

}  // namespace snodo
