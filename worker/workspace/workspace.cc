#include "worker/workspace/workspace.h"

#include "common/base/limits.h"
#include "common/git/diff.h"
#include "worker/workspace/snapshot.h"

namespace snodo {
namespace {

namespace fs = std::filesystem;

// Leaves what `to` already has, and so never writes through a link there.
absl::Status CopyMissing(const Path& from, const Path& to) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFolder(from));
  for (const std::string& name : names) {
    std::error_code error;
    const fs::file_status existing = fs::symlink_status(to / name, error);
    if (!fs::exists(existing)) {
      fs::copy(from / name, to / name,
               fs::copy_options::recursive | fs::copy_options::copy_symlinks, error);
      if (error) return absl::ErrnoToStatus(error.value(), "cannot copy " + name);
    } else if (fs::is_directory(existing) &&
               fs::is_directory(fs::symlink_status(from / name, error))) {
      ABSL_RETURN_IF_ERROR(CopyMissing(from / name, to / name));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Workspace> Workspace::Open(Source source, StepContext& context) {
  ABSL_RETURN_IF_ERROR(source.sandbox.problem());
  Workspace workspace(std::move(source), context);
  ABSL_ASSIGN_OR_RETURN(workspace.folder_, context.NewScratchFolder());
  ABSL_ASSIGN_OR_RETURN(const CommitInfo commit,
                        workspace.repository().ReadCommit(workspace.source_.commit));
  workspace.snapshot_ = workspace.base_tree_ = commit.tree;
  for (const auto& [provider, key] : context.credentials.api_keys()) workspace.secrets().Add(key);
  ABSL_RETURN_IF_ERROR(workspace.Lay());
  ABSL_RETURN_IF_ERROR(workspace.WriteHead());
  return workspace;
}

absl::Status Workspace::Lay() {
  const auto [upper, home] = written();
  const PreparedLayers* prepared = source_.prepared.get();
  ABSL_RETURN_IF_ERROR(MakeFolders(upper));
  ABSL_RETURN_IF_ERROR(MakeFolders(home));
  Mount files_mount{.target = kSandboxWorkspace, .writable = upper, .work = folder_ / "files.work"};
  Mount home_mount{.target = kSandboxHome, .writable = home, .work = folder_ / "home.work"};
  if (!IsCopy()) {
    ABSL_ASSIGN_OR_RETURN(checkout_, source_.checkouts.Borrow(repository(), base_tree_));
    // The commit's files go above the prepared ones, so nothing prepared can stand in for them.
    files_mount.layers = {*checkout_};
    ABSL_RETURN_IF_ERROR(MakeFolders(files_mount.work));
    if (prepared != nullptr) {
      files_mount.layers.push_back(prepared->files);
      home_mount.layers = {prepared->home};
      ABSL_RETURN_IF_ERROR(MakeFolders(home_mount.work));
    }
  } else {
    ABSL_ASSIGN_OR_RETURN(Checkout copy, Checkout::Create(upper));
    ABSL_RETURN_IF_ERROR(copy.MoveTo(repository(), base_tree_));
    if (prepared != nullptr) {
      ABSL_RETURN_IF_ERROR(CopyMissing(prepared->files, upper));
      ABSL_RETURN_IF_ERROR(CopyMissing(prepared->home, home));
    }
  }
  std::vector<Path> folders = {upper};
  folders.insert(folders.end(), files_mount.layers.begin(), files_mount.layers.end());
  layers_ = Layers(std::move(folders));
  mounts_ = {files_mount,
             home_mount,
             {.target = kSandboxObjects, .layers = {repository().path() / "objects"}}};
  return absl::OkStatus();
}

// Git is told that history ends where ours does, which is at the first merge at the latest.
absl::Status Workspace::WriteHead() {
  ABSL_ASSIGN_OR_RETURN(const std::vector<CommitInfo> history,
                        repository().History(source_.commit, limits::kHistoryDepth));
  const auto last = std::find_if(history.begin(), history.end() - 1, [](const CommitInfo& commit) {
    return commit.parents.size() > 1;
  });
  const Path git = written().files / ".git";
  ABSL_RETURN_IF_ERROR(MakeFolders(git));
  ABSL_RETURN_IF_ERROR(WriteFile(git / "shallow", last->id + "\n"));
  return WriteFile(git / "HEAD", source_.commit + "\n");
}

absl::StatusOr<v1::CommandRun> Workspace::Run(const std::string& script, const std::string& input,
                                              absl::Duration timeout) {
  return Execute({.script = script, .input = input, .timeout = timeout}, context_.cancellation);
}

absl::StatusOr<v1::CommandRun> Workspace::RunLast(const std::string& script,
                                                  const std::string& input,
                                                  absl::Duration timeout) && {
  return Execute({.script = script, .input = input, .timeout = timeout, .keeps_files = false},
                 context_.cancellation);
}

Path Workspace::folder() const {
  return JoinPath(kSandboxWorkspace, source_.settings.subdirectory());
}

absl::StatusOr<v1::CommandRun> Workspace::Execute(SandboxCommand command,
                                                  const Cancellation& cancellation) {
  snapshot_.reset();
  const std::string& subdirectory = source_.settings.subdirectory();
  command.directory = folder();
  command.mounts = mounts_;
  const v1::SandboxSettings own = std::exchange(command.settings, source_.settings.sandbox());
  command.settings.MergeFrom(own);
  if (source_.prepared) {
    if (IsFolder(source_.prepared->files / subdirectory / ".venv/bin"))
      command.program_folders.push_back(command.directory / ".venv/bin");
    if (IsFolder(source_.prepared->home / ".local/bin"))
      command.program_folders.push_back(Path(kSandboxHome) / ".local/bin");
  }
  return session_->Run(command, cancellation);
}

const Layers& Workspace::mutable_files() {
  snapshot_.reset();
  return layers_;
}

absl::StatusOr<std::string> Workspace::Snapshot() {
  if (!snapshot_) {
    withheld_.clear();
    ABSL_ASSIGN_OR_RETURN(const TempFolder scratch, TempFolder::Create(folder_));
    absl::StatusOr<std::string> tree =
        SnapshotTree(repository(), {.layers = layers_,
                                    .base_tree = base_tree_,
                                    .complete = IsCopy(),
                                    .prepared = source_.prepared ? source_.prepared->files : Path(),
                                    .scratch = scratch.path(),
                                    .secrets = *secrets_,
                                    .withheld = withheld_});
    if (!tree.ok())
      return absl::Status(tree.status().code(), secrets_->Mask(tree.status().message()));
    snapshot_ = *std::move(tree);
  }
  return *snapshot_;
}

absl::Status Workspace::Restore(const std::string& tree) {
  ABSL_ASSIGN_OR_RETURN(const std::string current, Snapshot());
  const Layers& files = mutable_files();
  return DiffTrees(repository(), current, tree, [&](const Delta& delta) -> absl::Status {
    if (!delta.after.is_blob()) return files.Remove(delta.path);
    ABSL_ASSIGN_OR_RETURN(const std::string contents, repository().ReadBlob(delta.after.id));
    if (delta.after.is_link()) return files.Link(delta.path, contents);
    return files.Write(delta.path, contents,
                       delta.after.mode == GIT_FILEMODE_BLOB_EXECUTABLE ? 0755 : 0644);
  });
}

}  // namespace snodo
