#include "worker/workspace/checkouts.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/git/diff.h"

namespace snodo {
namespace {

constexpr int kIdleCheckoutsKept = 16;

// With these settings git trusts the index through an overlay, where inodes differ.
constexpr std::string_view kGitConfig = R"([core]
  repositoryformatversion = 0
  checkStat = minimal
  trustctime = false
[gc]
  auto = 0
[maintenance]
  auto = false
[user]
  name = snodo
  email = snodo@localhost
)";

absl::Status WriteEntry(const Repository& repository, const TreeEntry& entry, const Path& path) {
  if (entry.is_submodule()) return MakeFolders(path);
  ABSL_RETURN_IF_ERROR(MakeFolders(path.parent_path()));
  ABSL_ASSIGN_OR_RETURN(const std::string contents, repository.ReadBlob(entry.id));
  if (!entry.is_link())
    return WriteFile(path, contents, entry.mode == GIT_FILEMODE_BLOB_EXECUTABLE ? 0755 : 0644);
  return symlink(contents.c_str(), path.c_str()) == 0 ? absl::OkStatus() : FileError("link", path);
}

}  // namespace

absl::StatusOr<Checkout> Checkout::Create(const Path& folder) {
  Checkout checkout;
  checkout.folder_ = folder;
  const Path git = folder / ".git";
  ABSL_RETURN_IF_ERROR(MakeFolders(git / "objects/info"));
  ABSL_RETURN_IF_ERROR(MakeFolders(git / "refs/heads"));
  ABSL_RETURN_IF_ERROR(WriteFile(git / "config", kGitConfig));
  ABSL_RETURN_IF_ERROR(
      WriteFile(git / "objects/info/alternates", absl::StrCat(kSandboxObjects, "\n")));
  ABSL_RETURN_IF_ERROR(GitStatus(git_index_open(Out(checkout.index_), (git / "index").c_str())));
  return checkout;
}

absl::Status Checkout::MoveTo(const Repository& repository, const std::string& tree) {
  const auto on_file = [&](const Delta& delta) -> absl::Status {
    const Path path = folder_ / delta.path;
    if (delta.before.exists()) ABSL_RETURN_IF_ERROR(RemoveTree(path));
    if (!delta.after.exists())
      return GitStatus(git_index_remove(index_.get(), delta.path.c_str(), 0));
    ABSL_RETURN_IF_ERROR(WriteEntry(repository, delta.after, path));
    struct stat file{};
    if (lstat(path.c_str(), &file) != 0) return FileError("read", path);
    const git_index_entry entry{.mtime = {static_cast<int32_t>(file.st_mtim.tv_sec),
                                          static_cast<uint32_t>(file.st_mtim.tv_nsec)},
                                .mode = delta.after.mode,
                                .file_size = static_cast<uint32_t>(file.st_size),
                                .id = ToOid(delta.after.id),
                                .path = delta.path.c_str()};
    return GitStatus(git_index_add(index_.get(), &entry));
  };
  const auto on_folder = [&](const Delta& delta) {
    return delta.after.exists() ? absl::OkStatus() : RemoveTree(folder_ / delta.path);
  };
  ABSL_RETURN_IF_ERROR(DiffTrees(repository, tree_, tree, on_file, on_folder));
  tree_ = tree;
  return GitStatus(git_index_write(index_.get()));
}

absl::StatusOr<std::shared_ptr<const Path>> CheckoutPool::Borrow(const Repository& repository,
                                                                 const std::string& tree) {
  Slots::iterator slot;
  {
    const absl::MutexLock lock(mutex_);
    const auto has_tree = [&](const Slot& other) {
      return other.repository == repository.path() && other.tree == tree;
    };
    while ((slot = std::ranges::find_if(slots_, has_tree)) != slots_.end()) {
      if (slot->ready) return Lend(slot);
      changed_.Wait(&mutex_);
    }
    slot = std::ranges::find_if(slots_, [&](const Slot& other) {
      return other.repository == repository.path() && other.ready && other.borrowers == 0;
    });
    if (slot == slots_.end())
      slot =
          slots_.insert(slot, {.repository = repository.path(), .folder = folder_ / RandomHex(12)});
    slot->tree = tree;
    slot->ready = false;
  }
  absl::Status moved = [&]() -> absl::Status {
    if (!slot->checkout) {
      ABSL_ASSIGN_OR_RETURN(slot->checkout, Checkout::Create(slot->folder));
    }
    return slot->checkout->MoveTo(repository, tree);
  }();
  if (!moved.ok()) RemoveTree(slot->folder).IgnoreError();

  const absl::MutexLock lock(mutex_);
  changed_.SignalAll();
  if (!moved.ok()) {
    slots_.erase(slot);
    return moved;
  }
  slot->ready = true;
  return Lend(slot);
}

std::shared_ptr<const Path> CheckoutPool::Lend(Slots::iterator slot) {
  ++slot->borrowers;
  return {&slot->folder, [this, slot](const Path*) { Return(slot); }};
}

void CheckoutPool::Return(Slots::iterator slot) {
  Slots evicted;
  {
    const absl::MutexLock lock(mutex_);
    --slot->borrowers;
    slots_.splice(slots_.begin(), slots_, slot);
    int idle = 0;
    for (auto other = slots_.begin(); other != slots_.end();) {
      const auto current = other++;
      if (current->ready && current->borrowers == 0 && ++idle > kIdleCheckoutsKept)
        evicted.splice(evicted.end(), slots_, current);
    }
  }
  for (const Slot& old : evicted) RemoveTree(old.folder).IgnoreError();
}

}  // namespace snodo
