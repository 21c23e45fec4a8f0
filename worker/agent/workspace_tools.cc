#include "worker/agent/workspace_tools.h"

#include <absl/time/clock.h>

#include "common/base/text.h"
#include "common/protocol/paths.h"
#include "worker/agent/site_tools.h"

namespace snodo {
namespace {

class WorkspaceSite final : public Site {
 public:
  WorkspaceSite(Workspace& workspace, std::vector<std::string> protected_paths, absl::Time deadline)
      : workspace_(workspace), protected_paths_(std::move(protected_paths)), deadline_(deadline) {}

  Path root() const override { return kSandboxWorkspace; }
  Aside aside() const override { return {kSandboxHome, workspace_.written().home}; }

  absl::StatusOr<std::string> Read(const std::string& path) const override {
    return workspace_.files().Read(path, kReadableFileBytes);
  }

  absl::Status Walk(const std::string& path, const FileVisitor& visit) const override {
    ABSL_ASSIGN_OR_RETURN(const std::string tree, Snapshot());
    // A handle serves one thread.
    ABSL_ASSIGN_OR_RETURN(const Repository own, Repository::Open(workspace_.repository().path()));
    return WalkTree(own, tree, path)(visit);
  }

  // Nobody else writes here, so what was read still holds.
  absl::Status Write(const std::string& path, const std::string& contents,
                     const std::string*) override {
    if (IsGovernancePath(path) || AnyEntryCovers(protected_paths_, path))
      return absl::PermissionDeniedError(PrintablePath(path) +
                                         " is protected; no task may change it");
    return workspace_.mutable_files().Write(path, contents);
  }

  absl::StatusOr<v1::CommandRun> Run(SandboxCommand command) override {
    command.timeout = std::min(command.timeout, deadline_ - absl::Now());
    return workspace_.Execute(std::move(command));
  }

 private:
  absl::StatusOr<std::string> Snapshot() const {
    const absl::MutexLock lock(mutex_);
    return workspace_.Snapshot();
  }

  Workspace& workspace_;
  const std::vector<std::string> protected_paths_;
  const absl::Time deadline_;
  mutable absl::Mutex mutex_;
};

}  // namespace

std::vector<Tool> WorkspaceTools(Workspace& workspace, std::vector<std::string> protected_paths,
                                 absl::Time deadline) {
  return SiteTools(
      std::make_shared<WorkspaceSite>(workspace, std::move(protected_paths), deadline));
}

}  // namespace snodo
