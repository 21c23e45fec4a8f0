#include "cli/code/tree/snapshots.h"

#include <absl/time/clock.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ranges>

#include "common/base/text.h"

namespace snodo::code {
namespace {

namespace fs = std::filesystem;

bool HasPlainParents(const Path& root, const std::string& path) {
  std::error_code error;
  Path above = root;
  for (const Path& name : Path(path).parent_path()) {
    const fs::file_status status = fs::symlink_status(above /= name, error);
    if (fs::exists(status) && !fs::is_directory(status)) return false;
  }
  return true;
}

bool IsUnseen(const Snapshots::Survey& survey, const std::string& path) {
  for (size_t slash = path.find('/'); slash != std::string::npos;
       slash = path.find('/', slash + 1)) {
    if (survey.unseen.contains(path.substr(0, slash + 1))) return true;
  }
  return survey.unseen.contains(path);
}

bool WasMadeBy(const Path& path, absl::Time time) {
  struct statx file{};
  return statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BTIME, &file) == 0 &&
         (file.stx_mask & STATX_BTIME) != 0 &&
         absl::FromUnixSeconds(file.stx_btime.tv_sec) + absl::Nanoseconds(file.stx_btime.tv_nsec) <
             time;
}

// Every new file, if something unseen has gone. Otherwise those that were moved out of an unseen
// folder: they are older than the survey, and hold nothing that it recorded.
std::set<std::string> FindSpared(const Path& root, const Snapshots::Survey& earlier,
                                 const std::map<std::string, TreeEntry>& before,
                                 const std::map<std::string, TreeEntry>& after) {
  std::set<std::string> spared;
  if (earlier.unseen.empty()) return spared;
  const bool gone = std::ranges::any_of(earlier.unseen, [&](const std::string& path) {
    struct stat file{};
    return lstat((root / path).c_str(), &file) != 0;
  });
  std::set<std::string> recorded;
  for (const auto& [path, entry] : before) recorded.insert(entry.id);
  for (const auto& [path, entry] : after) {
    if (entry.exists() && !before.at(path).exists() &&
        (gone || (!recorded.contains(entry.id) && WasMadeBy(root / path, earlier.taken))))
      spared.insert(path);
  }
  return spared;
}

}  // namespace

absl::StatusOr<Snapshots> Snapshots::Open(const UserTree& tree) {
  ABSL_ASSIGN_OR_RETURN(Repository store, tree.OpenStore());
  return Snapshots(tree, std::move(store));
}

absl::StatusOr<TreeEntry> Snapshots::Capture(const Path& root, const std::string& path) {
  const Path full = root / path;
  struct stat file{};
  if (!HasPlainParents(root, path) || lstat(full.c_str(), &file) != 0 ||
      (!S_ISREG(file.st_mode) && !S_ISLNK(file.st_mode)))
    return TreeEntry{path};
  TreeEntry entry{path, S_ISLNK(file.st_mode)           ? GIT_FILEMODE_LINK
                        : (file.st_mode & S_IXUSR) != 0 ? GIT_FILEMODE_BLOB_EXECUTABLE
                                                        : GIT_FILEMODE_BLOB};
  if (static_cast<size_t>(file.st_size) > limits::kChangedFileBytes)
    return OverLimit(PrintablePath(path), " is over ", limits::kChangedFileBytes, " bytes");
  const absl::Time changed = absl::TimeFromTimespec(file.st_ctim);
  const std::string state =
      absl::StrCat(file.st_ino, " ", file.st_size, " ", absl::ToUnixNanos(changed), " ", path);
  if (const auto known = blobs_.find(state); known != blobs_.end()) {
    entry.id = known->second;
    return entry;
  }
  // The clock that stamps files is coarse, so a fresh one could change again unnoticed.
  const bool at_rest = absl::Now() - changed > absl::Seconds(2);
  std::error_code ignored;
  ABSL_ASSIGN_OR_RETURN(const std::string bytes,
                        entry.is_link()
                            ? absl::StatusOr<std::string>(fs::read_symlink(full, ignored))
                            : ReadFile(full, limits::kChangedFileBytes));
  ABSL_ASSIGN_OR_RETURN(entry.id, store_.WriteBlob(bytes));
  if (at_rest) blobs_[state] = entry.id;
  return entry;
}

absl::StatusOr<Change> Snapshots::MakeChange(const Entries& before, const Entries& after) {
  std::vector<TreeEntry> olds;
  std::vector<TreeEntry> news;
  for (const auto& [path, old] : before) {
    const TreeEntry& now = after.at(path);
    if (old.SameAs(now)) continue;
    if (old.exists()) olds.push_back({path, old.mode, old.id});
    if (now.exists()) news.push_back({path, now.mode, now.id});
  }
  Change change;
  ABSL_ASSIGN_OR_RETURN(change.before, store_.UpdateTree(kEmptyTree, olds));
  ABSL_ASSIGN_OR_RETURN(change.after, store_.UpdateTree(kEmptyTree, news));
  return change;
}

absl::StatusOr<Change> Snapshots::Propose(const std::string& path, std::string_view contents) {
  ABSL_ASSIGN_OR_RETURN(const TreeEntry old, Capture(tree_.place().root, path));
  ABSL_ASSIGN_OR_RETURN(const std::string blob, store_.WriteBlob(contents));
  return MakeChange({{path, old}},
                    {{path, {path, old.exists() ? old.mode : GIT_FILEMODE_BLOB, blob}}});
}

absl::StatusOr<Snapshots::Survey> Snapshots::Look() {
  ABSL_ASSIGN_OR_RETURN(std::vector<UserTree::Status> statuses, tree_.ReadStatus());
  // Without their filter, the index cannot give these back.
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> filtered, tree_.Filtered(nullptr));
  statuses.reserve(statuses.size() + filtered.size());
  for (const std::string& path : filtered) statuses.push_back({' ', 'M', path});
  const Path& root = tree_.place().root;
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  Survey survey{.taken = absl::TimeFromTimespec(now)};
  std::vector<std::string> paths;
  size_t bytes = 0;
  for (const auto& [staged, unstaged, path] : statuses) {
    if (unstaged == ' ') continue;
    struct stat file{};
    const size_t size =
        unstaged != '!' && lstat((root / path).c_str(), &file) == 0 ? file.st_size : 0;
    if (unstaged == '!' || path.ends_with('/') || size > limits::kChangedFileBytes) {
      survey.unseen.insert(path);
      continue;
    }
    if (unstaged == '?') survey.untracked.insert(path);
    paths.push_back(path);
    bytes += size;
  }
  if (paths.size() > limits::kChangedFiles || bytes > limits::kChangeBytes) {
    return OverLimit("more than ", limits::kChangedFiles, " files or ",
                     limits::kChangeBytes / limits::kMiB,
                     " MiB are not committed; add generated files to .gitignore");
  }
  for (const std::string& path : paths) {
    if (absl::StatusOr<TreeEntry> entry = Capture(root, path); entry.ok()) {
      survey.files[path] = *std::move(entry);
    } else {
      survey.unseen.insert(path);
    }
  }
  return survey;
}

// As a checkout writes them, with Git LFS and the user's line ends.
absl::Status Snapshots::CaptureFromIndex(const std::vector<std::string>& paths, Entries& entries) {
  if (paths.empty()) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const TempFolder copies, TempFolder::Create(tree_.place().store()));
  ABSL_RETURN_IF_ERROR(
      tree_
          .Git({"checkout-index", "--prefix=" + copies.path().native() + "/", "-z", "--stdin"},
               JoinWithNuls(paths))
          .status());
  for (const std::string& path : paths) {
    ABSL_ASSIGN_OR_RETURN(entries[path], Capture(copies.path(), path));
  }
  return absl::OkStatus();
}

absl::StatusOr<Change> Snapshots::Since(const Survey& earlier) {
  ABSL_ASSIGN_OR_RETURN(const Survey now, Look());
  Entries before;
  Entries after;
  std::vector<std::string> were_clean;
  for (const auto& [path, entry] : now.files) {
    if (earlier.files.contains(path) || IsUnseen(earlier, path)) continue;
    before[path] = {};
    after[path] = entry;
    if (!now.untracked.contains(path)) were_clean.push_back(path);
  }
  ABSL_RETURN_IF_ERROR(CaptureFromIndex(were_clean, before));
  for (const auto& [path, entry] : earlier.files) {
    const absl::StatusOr<TreeEntry> current =
        now.files.contains(path) ? now.files.at(path) : Capture(tree_.place().root, path);
    if (!current.ok()) continue;
    before[path] = entry;
    after[path] = *current;
  }
  ABSL_ASSIGN_OR_RETURN(Change change, MakeChange(before, after));
  change.spared = FindSpared(tree_.place().root, earlier, before, after);
  return change;
}

absl::Status Snapshots::Put(const std::string& path, const TreeEntry& now,
                            const TreeEntry& wanted) {
  const Place& place = tree_.place();
  const Path full = place.root / path;
  std::error_code error;
  if (!HasPlainParents(place.root, path) ||
      (!now.exists() && fs::exists(fs::symlink_status(full, error))))
    return FailedPrecondition("something else is in its place");
  if (now.exists() && (!wanted.exists() || wanted.is_link() || now.is_link()) &&
      unlink(full.c_str()) != 0)
    return FileError("remove", path);
  if (!wanted.exists()) {
    Path above = full.parent_path();
    while (!IsWithin(place.folder(), above) && rmdir(above.c_str()) == 0)
      above = above.parent_path();
    return absl::OkStatus();
  }
  ABSL_ASSIGN_OR_RETURN(const std::string bytes, store_.ReadBlob(wanted.id));
  if (wanted.is_link()) {
    ABSL_RETURN_IF_ERROR(MakeFolders(full.parent_path(), 0777));
    return symlink(bytes.c_str(), full.c_str()) == 0 ? absl::OkStatus() : FileError("link", path);
  }
  ABSL_RETURN_IF_ERROR(tree_.Write(path, bytes));
  struct stat file{};
  if (wanted.mode == now.mode || stat(full.c_str(), &file) != 0) return absl::OkStatus();
  const mode_t runnable =
      wanted.mode == GIT_FILEMODE_BLOB_EXECUTABLE ? (file.st_mode & 0444) >> 2 : 0;
  return chmod(full.c_str(), (file.st_mode & 0666) | runnable) == 0 ? absl::OkStatus()
                                                                    : FileError("write", path);
}

absl::StatusOr<Snapshots::Reverted> Snapshots::Revert(const std::vector<Change>& changes) {
  Reverted reverted;
  Entries before;
  Entries after;
  for (const Change& change : changes | std::views::reverse) {
    ABSL_ASSIGN_OR_RETURN(const std::vector<Delta> deltas, Deltas({change.after, change.before}));
    for (const auto& [path, left, wanted] : deltas) {
      const absl::StatusOr<TreeEntry> now = Capture(tree_.place().root, path);
      if (now.ok() && now->SameAs(wanted)) continue;
      if (change.spared.contains(path)) {
        reverted.spared.insert(path);
        continue;
      }
      if (!now.ok() || !now->SameAs(left) || !Put(path, *now, wanted).ok()) {
        reverted.kept.insert(path);
        continue;
      }
      before.emplace(path, *now);
      after[path] = wanted;
    }
  }
  ABSL_ASSIGN_OR_RETURN(reverted.change, MakeChange(before, after));
  return reverted;
}

absl::StatusOr<Change> Snapshots::Total(const std::vector<Change>& changes) {
  Entries before;
  Entries after;
  for (const Change& change : changes) {
    ABSL_ASSIGN_OR_RETURN(const std::vector<Delta> deltas, Deltas(change));
    for (const Delta& delta : deltas) before.emplace(delta.path, delta.before);
  }
  for (const auto& [path, old] : before) {
    ABSL_ASSIGN_OR_RETURN(after[path], Capture(tree_.place().root, path));
  }
  return MakeChange(before, after);
}

absl::StatusOr<std::vector<Delta>> Snapshots::Deltas(const Change& change) const {
  std::vector<Delta> deltas;
  ABSL_RETURN_IF_ERROR(DiffTrees(store_, change.before, change.after, [&](const Delta& delta) {
    deltas.push_back(delta);
    return absl::OkStatus();
  }));
  return deltas;
}

absl::StatusOr<std::vector<std::string>> Snapshots::Paths(const Change& change) const {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Delta> deltas, Deltas(change));
  std::vector<std::string> paths(deltas.size());
  std::ranges::transform(deltas, paths.begin(), &Delta::path);
  return paths;
}

absl::StatusOr<std::string> Snapshots::Render(const Change& change) const {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Delta> deltas, Deltas(change));
  std::string diff;
  for (const Delta& delta : deltas) {
    ABSL_ASSIGN_OR_RETURN(const FilePatch patch, FilePatch::Create(store_, delta));
    ABSL_ASSIGN_OR_RETURN(const std::string text, patch.Render());
    diff += text;
  }
  return diff;
}

}  // namespace snodo::code
