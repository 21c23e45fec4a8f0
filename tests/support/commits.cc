#include "tests/support/commits.h"

#include "common/git/diff.h"

namespace snodo::test {

std::string CommitFiles(Repository& repository, const std::string& parent, const Files& files) {
  std::vector<TreeEntry> updates;
  for (const auto& [path, contents] : files) {
    const bool link = contents.starts_with("-> ");
    updates.push_back({path,
                       link                         ? GIT_FILEMODE_LINK
                       : contents.starts_with("#!") ? GIT_FILEMODE_BLOB_EXECUTABLE
                                                    : GIT_FILEMODE_BLOB,
                       contents == kDeleted
                           ? ""
                           : Must(repository.WriteBlob(link ? contents.substr(3) : contents))});
  }
  const std::string before =
      parent.empty() ? std::string(kEmptyTree) : Must(repository.ReadCommit(parent)).tree;
  return Must(
      repository.WriteCommit(Must(repository.UpdateTree(before, updates)), ScratchCommit(parent)));
}

Files FilesOfTree(const Repository& repository, const std::string& tree) {
  Files files;
  Must(DiffTrees(repository, kEmptyTree, tree, [&](const Delta& delta) {
    files[delta.path] = delta.after.is_submodule() ? "submodule"
                                                   : (delta.after.is_link() ? "-> " : "") +
                                                         Must(repository.ReadBlob(delta.after.id));
    return absl::OkStatus();
  }));
  return files;
}

}  // namespace snodo::test
