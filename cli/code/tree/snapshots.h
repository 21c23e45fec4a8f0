// Records what the agent does to the user's files, byte for byte and outside their repository, so
// that it can be shown and taken back.
#pragma once

#include <absl/time/time.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "cli/code/tree/user_tree.h"

namespace snodo::code {

// Two trees in the project's store, which hold only the files that were touched.
struct Change {
  bool empty() const { return before == after; }

  std::string before;
  std::string after;
  // New files that may be the only copy of one that was not recorded. They are never taken back.
  std::set<std::string> spared;
};

// Not thread-safe.
class Snapshots {
 public:
  // `tree` must outlive it.
  static absl::StatusOr<Snapshots> Open(const UserTree& tree);

  // What writing a resolved path would change.
  absl::StatusOr<Change> Propose(const std::string& path, std::string_view contents);

  // The files that differ from git's index, or need a filter. The cost follows those, and not the
  // repository.
  struct Survey {
    std::map<std::string, TreeEntry> files;
    std::set<std::string> untracked;
    // Ignored or too large, and so neither recorded nor ever taken back.
    std::set<std::string> unseen;
    // By the clock that stamps files.
    absl::Time taken;
  };
  // OUT_OF_RANGE past the limits on a change.
  absl::StatusOr<Survey> Look();
  absl::StatusOr<Change> Since(const Survey& earlier);

  struct Reverted {
    Change change;
    // Left as they are, because someone has changed them since.
    std::set<std::string> kept;
    // Left because their change spares them.
    std::set<std::string> spared;
  };
  // Takes back `changes`, the last first.
  absl::StatusOr<Reverted> Revert(const std::vector<Change>& changes);

  // From before the first of `changes` until now, in the files that they touched.
  absl::StatusOr<Change> Total(const std::vector<Change>& changes);

  absl::StatusOr<std::vector<std::string>> Paths(const Change& change) const;
  // As a unified diff.
  absl::StatusOr<std::string> Render(const Change& change) const;

 private:
  using Entries = std::map<std::string, TreeEntry>;

  Snapshots(const UserTree& tree, Repository store) : tree_(tree), store_(std::move(store)) {}
  // Stores the file or link. Anything else does not exist.
  absl::StatusOr<TreeEntry> Capture(const Path& root, const std::string& path);
  absl::Status CaptureFromIndex(const std::vector<std::string>& paths, Entries& entries);
  absl::Status Put(const std::string& path, const TreeEntry& now, const TreeEntry& wanted);
  absl::StatusOr<Change> MakeChange(const Entries& before, const Entries& after);
  absl::StatusOr<std::vector<Delta>> Deltas(const Change& change) const;

  const UserTree& tree_;
  Repository store_;
  // By inode, size and time of change, so that a file at rest is read once.
  std::map<std::string, std::string> blobs_;
};

}  // namespace snodo::code
