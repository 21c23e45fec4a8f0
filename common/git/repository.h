// A bare repository that we own, used as a store of objects. It has no refs, and reads no
// configuration, attributes or hooks from anywhere. Object ids are 40 hex digits.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.h"
#include "common/git/handles.h"
#include "common/project/markers.h"
#include "snodo/v1/step.pb.h"

namespace snodo {

inline constexpr std::string_view kEmptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

struct TreeEntry {
  bool exists() const { return !id.empty(); }
  bool is_tree() const { return mode == GIT_FILEMODE_TREE; }
  bool is_link() const { return mode == GIT_FILEMODE_LINK; }
  bool is_submodule() const { return mode == GIT_FILEMODE_COMMIT; }
  bool is_blob() const { return exists() && !is_tree() && !is_submodule(); }
  bool SameAs(const TreeEntry& other) const { return id == other.id && mode == other.mode; }

  std::string name;
  git_filemode_t mode = GIT_FILEMODE_UNREADABLE;
  // Empty if there is no such entry.
  std::string id;
};

struct CommitInfo {
  std::string id;
  std::string tree;
  std::vector<std::string> parents;
  std::string author;
  std::string summary;
  // Seconds since 1970.
  int64_t time = 0;
};

// Not thread-safe, but any number may be open on one folder.
class Repository {
 public:
  // Creates it if absent.
  static absl::StatusOr<Repository> Open(const Path& path);

  const Path& path() const { return path_; }
  git_repository* get() const { return repository_.get(); }
  git_odb* objects() const { return objects_.get(); }

  bool Has(std::string_view id) const;
  absl::StatusOr<CommitInfo> ReadCommit(std::string_view id) const;
  // `commit` and its first parents, as far as they are here and at most `limit` in all.
  absl::StatusOr<std::vector<CommitInfo>> History(std::string_view commit, size_t limit) const;
  absl::StatusOr<GitHandle<git_tree>> OpenTree(std::string_view id) const;
  // Sorted by name. Refuses a tree with a repeated name, or one that could leave a checkout.
  absl::StatusOr<std::vector<TreeEntry>> ReadTree(std::string_view id) const;
  // An empty `path` is the tree itself. An absent one gives an entry that does not exist.
  absl::StatusOr<TreeEntry> Find(std::string_view tree, std::string_view path) const;
  // Looks for names in the folder `subdirectory` of `tree`. Valid while this object is.
  HasFile FilesIn(std::string tree, std::string subdirectory) const;
  absl::StatusOr<size_t> BlobSize(std::string_view id) const;
  absl::StatusOr<std::string> ReadBlob(std::string_view id) const;

  absl::StatusOr<std::string> WriteBlob(std::string_view bytes);
  // `tree` with `updates` made. An update's name may be a path; one that does not exist removes
  // its name. Folders left empty are removed.
  absl::StatusOr<std::string> UpdateTree(std::string_view tree,
                                         const std::vector<TreeEntry>& updates);
  // The same arguments always give the same id.
  absl::StatusOr<std::string> WriteCommit(std::string_view tree, const v1::CommitTemplate& details,
                                          std::string_view second_parent = "");

 private:
  Repository() = default;

  Path path_;
  GitHandle<git_repository> repository_;
  GitHandle<git_odb> objects_;
};

// For a commit that only holds a tree for a while, and that nobody will see.
v1::CommitTemplate ScratchCommit(const std::string& parent);

// `name` inside `folder`, which is empty at the root.
std::string JoinPath(std::string_view folder, std::string_view name);

// Names that git keeps for itself, such as `.git`, in any spelling that a file system may fold.
bool IsReservedName(std::string_view name);

// Makes `folder` ready to hold caches whose files are written without fsync, by emptying it if the
// machine has restarted since it was last used.
absl::Status OpenCacheFolder(const Path& folder);

// Where, in such a folder, a project's repository is.
Path ProjectCachePath(const Path& folder, std::string_view project_id);

}  // namespace snodo
