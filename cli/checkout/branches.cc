#include "cli/checkout/branches.h"

#include <absl/strings/match.h>
#include <absl/time/clock.h>

#include <future>

#include "cli/checkout/notes.h"
#include "cli/checkout/remote.h"
#include "cli/checkout/transfer.h"
#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/task/task.h"

namespace snodo {
namespace {

constexpr int kLockedTries = 10;

absl::Status FastForward(const UserRepository& repository, const std::string& name,
                         const UserRepository::Branch& branch, const std::string& commit) {
  if (branch.worktree.empty()) {
    // Unlike update-ref, this refuses a branch that is being rebased or bisected.
    return repository
        .Run({"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules",
              ".", absl::StrCat(commit, ":refs/heads/", name)})
        .status();
  }
  for (int tries = 1;; ++tries) {
    // The last three undo options that the user may have set for this branch.
    const absl::Status merged =
        UserRepository(branch.worktree)
            .Run({"merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash",
                  "--no-squash", "--commit", "--no-verify-signatures", commit})
            .status();
    // An editor may be refreshing the index.
    if (tries == kLockedTries || !absl::StrContains(merged.message(), "index.lock")) return merged;
    absl::SleepFor(absl::Milliseconds(100));
  }
}

absl::Status Deliver(const Client& client, const v1::Task& task, v1::ReportDeliveryRequest& report,
                     absl::Status& noted) {
  const v1::Change& change = CurrentChange(task);
  const std::string& name = task.checkout().branch();
  const UserRepository repository(task.checkout().path());
  // Two commands may be following one task.
  ABSL_ASSIGN_OR_RETURN(const Fd lock, LockFile(repository.folder(), /*wait=*/true));
  // Beside the merge, to save time, and before the report, so that no landed task lacks it.
  std::future<absl::Status> note;
  const auto start_note = [&] {
    if (note.valid()) return;
    note = std::async(std::launch::async, [&] {
      return DownloadNotes(client, repository, task.project_id(), task.bundle(), task.id());
    });
  };
  for (absl::Status refusal;;) {
    ABSL_ASSIGN_OR_RETURN(const UserRepository::Branch branch, repository.ReadBranch(name));
    if (branch.tip.empty())
      return FailedPrecondition("the branch ", name, " is gone; create it again");
    if (branch.tip != change.parent()) {
      if (repository.Run({"merge-base", "--is-ancestor", change.commit(), branch.tip}).ok()) break;
      ABSL_RETURN_IF_ERROR(UploadCommit(client, task.project_id(), repository, branch.tip));
      report.set_moved_to(branch.tip);
      return absl::OkStatus();
    }
    // A refusal counts only if the branch did not move meanwhile.
    ABSL_RETURN_IF_ERROR(refusal);
    start_note();
    ABSL_RETURN_IF_ERROR(DownloadChange(client, task.project_id(), repository, change));
    refusal = Annotate(FastForward(repository, name, branch, change.commit()),
                       "your checkout was left as it is, because it cannot take the change; commit "
                       "or stash what is in the way");
    if (refusal.ok()) break;
  }
  start_note();
  noted = note.get();
  if (absl::IsUnavailable(noted)) return noted;
  report.set_landed(true);
  return absl::OkStatus();
}

absl::Status CheckIsOurs(const UserRepository::Branch& branch, const v1::Task& task) {
  if (!branch.worktree.empty())
    return FailedPrecondition(task.branch(), " was left as it is, because it is checked out");
  if (std::ranges::count(task.attempts(), branch.tip, &v1::Attempt::commit) > 0)
    return absl::OkStatus();
  return FailedPrecondition(task.branch(),
                            " was left as it is, because it has commits that are not the task's");
}

}  // namespace

absl::StatusOr<v1::ReportDeliveryRequest> TakeOffer(const Client& client, const v1::Task& task,
                                                    absl::Status& noted) {
  v1::ReportDeliveryRequest report;
  report.set_request_id(RandomHex(24));
  report.set_task_id(task.id());
  report.set_commit(CurrentChange(task).commit());
  absl::Status status = Deliver(client, task, report, noted);
  if (absl::IsUnavailable(status)) return status;
  if (!status.ok()) report.set_refusal(ToUtf8(status.message()));
  return report;
}

absl::Status UpdateTaskBranch(const Client& client, const UserRepository& repository,
                              const v1::Task& task) {
  const v1::Change& change = task.change();
  const std::string ref = "refs/heads/" + task.branch();
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Branch branch, repository.ReadBranch(task.branch()));
  if (branch.tip == change.commit()) return absl::OkStatus();
  if (!branch.tip.empty()) ABSL_RETURN_IF_ERROR(CheckIsOurs(branch, task));
  if (task.jobs_size() > 1 || task.checkout().has_remote() ||
      !IsWithin(repository.folder(), task.checkout().path()))
    ABSL_RETURN_IF_ERROR(RequireCommit(repository, task.checkout(), change.parent()));
  ABSL_RETURN_IF_ERROR(DownloadChange(client, task.project_id(), repository, change));
  const absl::Status updated =
      repository.Run({"update-ref", "-m", "snodo", ref, change.commit(), branch.tip}).status();
  // Another command following the task may have got there first.
  return updated.ok() ||
                 repository.ReadBranch(task.branch()).value_or(branch).tip == change.commit()
             ? absl::OkStatus()
             : updated;
}

absl::StatusOr<bool> DeleteTaskBranch(const UserRepository& repository, const v1::Task& task) {
  if (task.has_plan()) return false;
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Branch branch, repository.ReadBranch(task.branch()));
  if (branch.tip.empty()) return false;
  ABSL_RETURN_IF_ERROR(CheckIsOurs(branch, task));
  ABSL_RETURN_IF_ERROR(
      repository.Run({"update-ref", "-d", "refs/heads/" + task.branch(), branch.tip}).status());
  return true;
}

}  // namespace snodo
