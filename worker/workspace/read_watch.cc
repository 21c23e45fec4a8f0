#include "worker/workspace/read_watch.h"

#include <sys/inotify.h>

#include <cstring>

#include "common/base/digest.h"
#include "common/git/diff.h"

namespace snodo {

ReadWatch::ReadWatch(const Repository& repository, const std::string& tree, const Path& folder)
    : events_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {
  const auto watch = [&](const Delta& inner) {
    const int id = inotify_add_watch(events_.get(), (folder / inner.path).c_str(),
                                     IN_OPEN | IN_MOVED_FROM | IN_ONLYDIR);
    folders_[id] = inner.path;
    return id < 0 ? FileError("watch", inner.path) : absl::OkStatus();
  };
  complete_ =
      DiffTrees(
          repository, kEmptyTree, tree, [](const Delta&) { return absl::OkStatus(); }, watch)
          .ok();
}

Inputs ReadWatch::Finish() {
  Inputs inputs;
  // Ends with EAGAIN. Each read gives whole events.
  ReadAll(events_.get(), [&](std::string_view bytes) {
    for (inotify_event event; !bytes.empty(); bytes.remove_prefix(sizeof event + event.len)) {
      std::memcpy(&event, bytes.data(), sizeof event);
      if ((event.mask & IN_Q_OVERFLOW) != 0) complete_ = false;
      const bool only_listed = (event.mask & IN_ISDIR) != 0 && (event.mask & IN_OPEN) != 0;
      if (event.len > 0 && !only_listed)
        inputs.insert(JoinPath(folders_[event.wd], bytes.data() + sizeof event));
    }
    return absl::OkStatus();
  }).IgnoreError();
  return complete_ ? inputs : Inputs{""};
}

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
