#include "cli/checkout/integration.h"

#include "cli/checkout/notes.h"
#include "cli/checkout/remote.h"
#include "cli/checkout/submission.h"
#include "cli/checkout/transfer.h"
#include "common/task/plan.h"

namespace snodo {
namespace {

// Remembers where snodo last put the copy.
std::string MarkOf(const std::string& branch) { return "refs/snodo/" + branch; }

// Exists while the copy's notes are not written.
std::string UnnotedMarkOf(const std::string& branch) { return "refs/snodo/unnoted/" + branch; }

bool IsAsLeft(const UserRepository& repository, const std::string& branch, const std::string& tip) {
  return repository.Run({"rev-parse", "--verify", "--quiet", MarkOf(branch)}).value_or("") == tip;
}

bool IsAncestor(const UserRepository& repository, const std::string& commit,
                const std::string& of) {
  return repository.Run({"merge-base", "--is-ancestor", commit, of}).ok();
}

bool WasAdopted(const v1::Plan& plan, const std::string& tip) {
  return !plan.has_hand_work() &&
         std::ranges::any_of(plan.entries(), [&](const v1::PlanEntry& entry) {
           return entry.spec_hash() == tip && entry.key() != kDeliveryEntry &&
                  entry.task_state() == v1::TASK_STATE_COMPLETED;
         });
}

// With the tasks of waves that have been delivered, which the branch's own bundle has dropped.
v1::Bundle FinishedWork(const v1::Plan& plan) {
  std::set<std::string> ids;
  for (const v1::Bundle::Part& part : plan.integration().bundle().parts())
    ids.insert(part.task_id());
  for (const v1::PlanEntry& entry : plan.entries()) {
    if (entry.task_state() == v1::TASK_STATE_LANDED ||
        entry.task_state() == v1::TASK_STATE_COMPLETED)
      ids.insert(entry.task_id());
  }
  v1::Bundle work;
  for (const std::string& id : ids) work.add_parts()->set_task_id(id);
  return work;
}

absl::Status MirrorBranch(const Client& client, const UserRepository& repository,
                          const v1::Plan& plan) {
  const v1::Integration& integration = plan.integration();
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Branch branch, repository.ReadBranch(plan.branch()));
  if (branch.tip == integration.tip() || !branch.worktree.empty()) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(RequireCommit(repository, plan.checkout(), integration.base()));
  v1::Change change;
  change.set_commit(integration.tip());
  change.set_parent(integration.bundle().root());
  if (change.commit() != change.parent())
    ABSL_RETURN_IF_ERROR(DownloadChange(client, plan.project_id(), repository, change));
  const bool replaceable = branch.tip.empty() || IsAsLeft(repository, plan.branch(), branch.tip) ||
                           WasAdopted(plan, branch.tip) ||
                           IsAncestor(repository, branch.tip, integration.tip());
  if (!replaceable) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const Fd updates,
                        MemoryFile(absl::StrCat(
                            branch.tip.empty() ? "create" : "update", " refs/heads/", plan.branch(),
                            " ", integration.tip(), branch.tip.empty() ? "" : " ", branch.tip,
                            "\nupdate ", MarkOf(plan.branch()), " ", integration.tip(), "\nupdate ",
                            UnnotedMarkOf(plan.branch()), " ", integration.tip(), "\n")));
  return repository.Run({"update-ref", "-m", "snodo", "--create-reflog", "--stdin"}, updates.get())
      .status();
}

}  // namespace

absl::Status MirrorIntegration(const Client& client, const UserRepository& repository,
                               const v1::Plan& plan,
                               const std::function<void(const absl::Status&)>& warn) {
  ABSL_RETURN_IF_ERROR(MirrorBranch(client, repository, plan));
  const std::string mark = UnnotedMarkOf(plan.branch());
  const absl::StatusOr<std::string> unnoted =
      repository.Run({"rev-parse", "--verify", "--quiet", mark});
  if (!unnoted.ok()) return absl::OkStatus();
  const absl::Status noted =
      DownloadNotes(client, repository, plan.project_id(), FinishedWork(plan));
  if (noted.ok()) {
    // Refused if another command has moved the copy further.
    repository.Run({"update-ref", "-d", mark, *unnoted}).IgnoreError();
  } else {
    warn(noted);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<v1::ImportSource>> FindHandWork(const UserRepository& repository,
                                                             const std::string& branch,
                                                             const v1::Integration& held,
                                                             const std::string& target_tip) {
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Branch copy, repository.ReadBranch(branch));
  if (copy.tip.empty() || copy.tip == held.tip() || IsAsLeft(repository, branch, copy.tip) ||
      IsAncestor(repository, copy.tip, target_tip))
    return std::nullopt;
  if (held.tip() != held.base() && !IsAncestor(repository, held.tip(), copy.tip)) {
    return FailedPrecondition(
        branch,
        " has commits made by hand, and lacks work that the plan has done since. Rename it with "
        "`git branch -m`, "
        "run `snodo plan status` to get it anew, and merge your commits into that");
  }
  ABSL_ASSIGN_OR_RETURN(const Submission submission,
                        ReadSubmission(repository, "refs/heads/" + branch, {.commit = target_tip}));
  return submission.source;
}

}  // namespace snodo
