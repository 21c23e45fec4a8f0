#include "controller/code/task_inputs.h"

#include <absl/time/clock.h>

#include "common/base/text.h"
#include "common/git/merge.h"
#include "common/protocol/rules.h"
#include "controller/code/inspect.h"
#include "controller/engine/coding.h"

namespace snodo {
namespace {

absl::StatusOr<v1::Change> InspectCandidate(ProjectCode& code, const v1::Task& task,
                                            const std::string& commit) {
  ABSL_RETURN_IF_ERROR(code.Fetch(commit));
  // Only the tree is the worker's to choose.
  ABSL_ASSIGN_OR_RETURN(const CommitInfo info, code.repository().ReadCommit(commit));
  ABSL_ASSIGN_OR_RETURN(
      const std::string expected,
      code.repository().WriteCommit(
          info.tree, CommitFor(task, task.base().commit(), absl::FromUnixSeconds(info.time))));
  if (expected != commit)
    return InvalidArgument("the commit's parent, author or message is not the task's");
  return InspectChange(code, commit, task.rules(), task.checkout().subdirectory());
}

}  // namespace

absl::Status InspectCoderResult(ProjectCode& code, const v1::Task& task,
                                input::StepFinished& finished) {
  absl::StatusOr<v1::Change> change =
      InspectCandidate(code, task, finished.result.coder().commit());
  if (absl::IsUnavailable(change.status())) return change.status();
  if (change.ok()) {
    finished.change = *std::move(change);
    return absl::OkStatus();
  }
  v1::Fault& fault = *finished.result.mutable_fault();
  fault.set_kind(absl::IsOutOfRange(change.status()) ? v1::FAULT_KIND_ENVIRONMENT
                                                     : v1::FAULT_KIND_INTERNAL);
  fault.set_message("reading the coder's commit: " + ToUtf8(change.status().message()));
  return absl::OkStatus();
}

absl::StatusOr<input::TipMoved> MoveToTip(ProjectCode& code, const v1::Task& task,
                                          const std::string& tip) {
  ABSL_ASSIGN_OR_RETURN(Reapplied merged,
                        code.Reapply(task.base().commit(), task.change().commit(), tip));
  input::TipMoved moved{.tip = tip, .conflicting_paths = std::move(merged.conflicting_paths)};

  v1::Rules rules = task.rules();
  rules.mutable_protected_paths()->MergeFrom(task.handoff_rules().protected_paths());
  for (const v1::Constraint& constraint : task.handoff_rules().constraints()) {
    const v1::Constraint* own = FindById(rules.constraints(), constraint.id());
    if (own == nullptr || own->SerializeAsString() != constraint.SerializeAsString())
      *rules.add_constraints() = constraint;
  }
  ABSL_ASSIGN_OR_RETURN(const std::string commit,
                        code.Commit(merged.tree, CommitFor(task, tip, absl::Now())));
  ABSL_ASSIGN_OR_RETURN(moved.landing,
                        InspectChange(code, commit, rules, task.checkout().subdirectory()));
  return moved;
}

absl::StatusOr<v1::Import> ImportChange(ProjectCode& code, const input::Submit& submit,
                                        const v1::ImportSource& source) {
  const input::Launch& launch = submit.launch;
  const std::string& tip = launch.base.commit();
  const std::string& branch = launch.checkout.branch();
  ABSL_ASSIGN_OR_RETURN(const Reapplied merged,
                        code.Reapply(source.merge_base(), source.head(), tip));
  if (!merged.conflicting_paths.empty()) {
    return FailedPrecondition("the change conflicts with `", branch, "` in ",
                              ListPaths(merged.conflicting_paths), "; rebase it first");
  }
  v1::Task task;
  task.set_id(submit.task_id);
  task.set_spec(CleanText(ToUtf8(submit.spec)));
  *task.mutable_author() = submit.author;
  *task.mutable_rules() = launch.rules;
  v1::Import& import = *task.mutable_imported();
  *import.mutable_source() = source;
  ABSL_ASSIGN_OR_RETURN(const std::string commit,
                        code.Commit(merged.tree, CommitFor(task, tip, absl::Now())));
  ABSL_ASSIGN_OR_RETURN(*import.mutable_change(),
                        InspectChange(code, commit, launch.rules, launch.checkout.subdirectory()));
  if (import.change().files().empty())
    return FailedPrecondition("`", branch,
                              "` already holds this change, so there is nothing to judge");
  return import;
}

absl::Status CarryWorkOver(ProjectCode& code, const v1::Task& task, input::Retry& retry) {
  retry.earlier_commit = EarlierWork(task);
  if (retry.fresh_start || retry.earlier_commit.empty()) return absl::OkStatus();
  retry.carried_commit = retry.earlier_commit;
  const std::string tip = retry.launch.base.commit();
  if (tip == task.base().commit()) return absl::OkStatus();

  ABSL_ASSIGN_OR_RETURN(const Reapplied merged,
                        code.Reapply(task.base().commit(), retry.earlier_commit, tip));
  if (!merged.conflicting_paths.empty()) {
    ABSL_ASSIGN_OR_RETURN(retry.launch.base,
                          InspectBase(code, task.base().commit(), retry.launch.rules,
                                      task.checkout().subdirectory()));
  } else {
    ABSL_ASSIGN_OR_RETURN(retry.carried_commit,
                          code.Commit(merged.tree, CommitFor(task, tip, absl::Now())));
  }
  return absl::OkStatus();
}

}  // namespace snodo
