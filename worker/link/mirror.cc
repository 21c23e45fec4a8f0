#include "worker/link/mirror.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "common/base/text.h"

namespace snodo {
namespace {

using link::FileChange;

constexpr size_t kBatchBytes = limits::kMiB;

int64_t Nanoseconds(const timespec& time) {
  return absl::ToUnixNanos(absl::TimeFromTimespec(time));
}

// File times move in ticks, and a second change within the same tick would go unseen.
void AwaitTickAfter(int64_t nanoseconds) {
  timespec now{};
  for (int waits = 0; waits < 20 && clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0 &&
                      Nanoseconds(now) <= nanoseconds;
       ++waits)
    absl::SleepFor(absl::Milliseconds(1));
}

bool IsPlainPath(std::string_view path) {
  const std::vector<std::string_view> names = absl::StrSplit(path, '/');
  return names.size() <= limits::kNesting + 1 && !absl::StrContains(path, '\0') &&
         std::ranges::none_of(names, [](std::string_view name) {
           return name.empty() || name == "." || name == "..";
         });
}

// Gathers changes into messages of a fair size.
class Batcher {
 public:
  Batcher(const std::string& folder, const Mirror::Write& write) : write_(write) {
    batch_.set_folder(folder);
  }

  absl::Status Add(FileChange change) {
    bytes_ += change.ByteSizeLong();
    *batch_.add_changes() = std::move(change);
    return bytes_ < kBatchBytes ? absl::OkStatus() : Flush();
  }

  absl::Status AddFile(const Path& real, FileChange change) {
    const absl::StatusOr<Fd> file = OpenFile(real, O_RDONLY | O_NOFOLLOW);
    // A cache that other steps are filling has files that come and go.
    if (absl::IsNotFound(file.status())) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(file.status());
    struct stat about{};
    if (fstat(file->get(), &about) != 0) return FileError("read", real);
    change.set_kind(FileChange::KIND_FILE);
    change.set_executable((about.st_mode & S_IXUSR) != 0);
    change.set_modified_nanoseconds(Nanoseconds(about.st_mtim));
    if (about.st_size == 0) return Add(std::move(change));
    return ReadAll(file->get(), [&](std::string_view bytes) {
      FileChange part = change;
      part.set_data(bytes);
      change.set_kind(FileChange::KIND_MORE);
      change.clear_path();
      return Add(std::move(part));
    });
  }

  absl::Status Flush() {
    if (!write_(batch_)) return absl::UnavailableError("the connection has closed");
    batch_.clear_changes();
    bytes_ = 0;
    return absl::OkStatus();
  }

 private:
  const Mirror::Write& write_;
  link::FileChanges batch_;
  size_t bytes_ = 0;
};

}  // namespace

absl::Status Mirror::List(const std::string& path, size_t depth, Listing& listing) const {
  if (depth > limits::kNesting)
    return OverLimit("folders are nested more than ", limits::kNesting, " deep");
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFolder(folder_ / path));
  for (const std::string& name : names) {
    const std::string inner = Path(path) / name;
    const Path real = folder_ / inner;
    struct stat file{};
    if (lstat(real.c_str(), &file) != 0) {
      if (errno == ENOENT) continue;
      return FileError("read", real);
    }
    // A command may have taken away our own right to read what it made.
    const mode_t needed = S_ISDIR(file.st_mode) ? S_IRWXU : S_ISREG(file.st_mode) ? S_IRUSR : 0;
    if ((file.st_mode & needed) != needed && chmod(real.c_str(), file.st_mode | needed) == 0)
      lstat(real.c_str(), &file);
    if (S_ISDIR(file.st_mode)) {
      listing[inner] = {S_IFDIR};
      ABSL_RETURN_IF_ERROR(List(inner, depth + 1, listing));
    } else if (S_ISREG(file.st_mode) || S_ISLNK(file.st_mode)) {
      listing[inner] = {file.st_mode & S_IFMT, static_cast<size_t>(file.st_size), file.st_ino,
                        Nanoseconds(file.st_ctim)};
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Mirror::Listing> Mirror::List() const {
  Listing listing;
  ABSL_RETURN_IF_ERROR(List("", 0, listing));
  int64_t latest = 0;
  for (const auto& [path, entry] : listing) latest = std::max(latest, entry.changed_nanoseconds);
  AwaitTickAfter(latest);
  return listing;
}

absl::Status Mirror::Send(const Write& write) {
  ABSL_ASSIGN_OR_RETURN(Listing listing, List());
  Batcher batcher(name_, write);
  // Innermost first, so that each still has its folder.
  for (auto old = shared_.rbegin(); old != shared_.rend(); ++old) {
    if (listing.contains(old->first)) continue;
    FileChange change;
    change.set_kind(FileChange::KIND_REMOVED);
    change.set_path(old->first);
    ABSL_RETURN_IF_ERROR(batcher.Add(std::move(change)));
  }
  for (const auto& [path, entry] : listing) {
    if (const auto old = shared_.find(path); old != shared_.end() && old->second == entry) continue;
    FileChange change;
    change.set_path(path);
    if (entry.type == S_IFREG) {
      ABSL_RETURN_IF_ERROR(batcher.AddFile(folder_ / path, std::move(change)));
      continue;
    }
    change.set_kind(entry.type == S_IFDIR ? FileChange::KIND_FOLDER : FileChange::KIND_LINK);
    std::error_code not_a_link;
    change.set_data(read_symlink(folder_ / path, not_a_link).native());
    ABSL_RETURN_IF_ERROR(batcher.Add(std::move(change)));
  }
  shared_ = std::move(listing);
  return batcher.Flush();
}

absl::Status Mirror::Apply(const FileChange& change, Fd& file) {
  if (change.kind() != FileChange::KIND_MORE) {
    file = Fd();
    const std::string& path = change.path();
    const Path real = folder_ / path;
    // The listing has only real folders, each inside another, so no link is on the way.
    const auto parent = shared_.find(Path(path).parent_path());
    if (!IsPlainPath(path) || (absl::StrContains(path, '/') &&
                               (parent == shared_.end() || parent->second.type != S_IFDIR)))
      return InvalidArgument(PrintablePath(Head(path, 200)),
                             " is not in a folder of the workspace");
    ABSL_RETURN_IF_ERROR(RemoveTree(real));
    shared_.erase(path);
    shared_.erase(shared_.lower_bound(path + '/'), shared_.lower_bound(path + '0'));
    switch (change.kind()) {
      case FileChange::KIND_REMOVED:
        return absl::OkStatus();
      case FileChange::KIND_FOLDER:
        shared_[path] = {S_IFDIR};
        return mkdir(real.c_str(), 0755) == 0 ? absl::OkStatus() : FileError("create", path);
      case FileChange::KIND_LINK:
        return symlink(change.data().c_str(), real.c_str()) == 0 ? absl::OkStatus()
                                                                 : FileError("link", path);
      case FileChange::KIND_FILE:
        break;
      default:
        return InvalidArgument("a change to ", PrintablePath(path), " is of no known kind");
    }
    ABSL_ASSIGN_OR_RETURN(
        file, OpenFile(real, O_WRONLY | O_CREAT | O_EXCL, change.executable() ? 0755 : 0644));
  }
  ABSL_RETURN_IF_ERROR(WriteAll(file.get(), change.data()));
  const timespec time = absl::ToTimespec(absl::FromUnixNanos(change.modified_nanoseconds()));
  return futimens(file.get(), std::array{time, time}.data()) == 0
             ? absl::OkStatus()
             : absl::ErrnoToStatus(errno, "cannot set a file's time");
}

absl::Status Mirror::Receive(const Read& read) {
  ABSL_ASSIGN_OR_RETURN(shared_, List());
  size_t entries = shared_.size();
  size_t bytes = 0;
  for (const auto& [path, entry] : shared_) bytes += entry.size;
  Fd file;
  for (link::FileChanges batch; read(batch);) {
    for (const FileChange& change : batch.changes()) {
      bytes += change.path().size() + change.data().size();
      if (change.kind() != FileChange::KIND_MORE) ++entries;
      if (entries > limits_.entries || bytes > limits_.bytes) {
        return OverLimit(name_, " is over the limit of ", limits_.entries, " files or ",
                         limits_.bytes / limits::kMiB, " MiB");
      }
      ABSL_RETURN_IF_ERROR(Apply(change, file));
    }
  }
  ABSL_ASSIGN_OR_RETURN(shared_, List());
  return absl::OkStatus();
}

}  // namespace snodo
