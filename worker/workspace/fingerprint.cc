#include "worker/workspace/fingerprint.h"

#include "common/base/digest.h"
#include "common/git/diff.h"

namespace snodo {

absl::StatusOr<std::string> Fingerprint(const Repository& repository, const std::string& tree,
                                        const Inputs& inputs) {
  Sha256 hash;
  std::set<std::string> source_folders;
  for (const std::string& path : inputs) {
    ABSL_ASSIGN_OR_RETURN(const TreeEntry entry, repository.Find(tree, path));
    hash.AddField(path);
    hash.AddField(entry.id);
    if (entry.exists() && IsSourceFile(path) && !IsDependencyFile(path))
      source_folders.insert(Path(path).parent_path());
  }
  for (const std::string& path : source_folders) {
    ABSL_ASSIGN_OR_RETURN(const TreeEntry folder, repository.Find(tree, path));
    ABSL_ASSIGN_OR_RETURN(const std::vector<TreeEntry> entries, repository.ReadTree(folder.id));
    for (const TreeEntry& entry : entries) hash.AddField(entry.name);
  }
  return hash.Finish();
}

}  // namespace snodo
