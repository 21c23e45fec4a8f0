#include "controller/code/integration_work.h"

#include "common/base/text.h"
#include "common/task/task.h"
#include "controller/code/inspect.h"
#include "controller/engine/coding.h"
#include "controller/engine/hints.h"
#include "controller/engine/integration.h"

namespace snodo {

absl::Status MergeTarget(ProjectCode& code, v1::Plan& plan, const std::string& target_tip) {
  v1::Integration& integration = *plan.mutable_integration();
  integration.set_target_tip(target_tip);
  if (integration.base() == target_tip) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const Reapplied merged,
                        code.Reapply(integration.base(), integration.tip(), target_tip));
  if (!merged.conflicting_paths.empty()) {
    return FailedPrecondition(plan.branch(), " conflicts with ", TargetName(plan.checkout()),
                              " in ", ListPaths(merged.conflicting_paths), "\n",
                              HandMergeRemedy(plan.checkout(), plan.branch()));
  }
  ABSL_ASSIGN_OR_RETURN(const CommitInfo target, code.repository().ReadCommit(target_tip));
  if (merged.tree == target.tree) {
    ResetIntegration(integration, target_tip);
    return absl::OkStatus();
  }
  v1::CommitTemplate details;
  details.set_parent(integration.tip());
  *details.mutable_author() = plan.author();
  details.set_time(absl::ToUnixSeconds(absl::Now()));
  details.set_message(
      absl::StrCat("Merge ", TargetName(plan.checkout()), " into ", plan.branch(), "\n"));
  ABSL_ASSIGN_OR_RETURN(*integration.mutable_tip(), code.Commit(merged.tree, details, target_tip));
  integration.set_base(target_tip);
  integration.clear_tested();
  return absl::OkStatus();
}

absl::StatusOr<bool> AddsAnything(ProjectCode& code, const v1::ImportSource& source,
                                  const std::string& target_tip) {
  ABSL_ASSIGN_OR_RETURN(const Reapplied merged,
                        code.Reapply(source.merge_base(), source.head(), target_tip));
  ABSL_ASSIGN_OR_RETURN(const CommitInfo target, code.repository().ReadCommit(target_tip));
  return merged.tree != target.tree || !merged.conflicting_paths.empty();
}

absl::StatusOr<v1::Import> ImportBundle(ProjectCode& code, const input::Submit& submit) {
  const v1::Integration& integration = *submit.integration;
  const input::Launch& launch = submit.launch;
  ABSL_ASSIGN_OR_RETURN(const std::vector<CommitInfo> history,
                        code.FetchHistory(integration.tip(), {integration.bundle().root()}));
  const bool only_tasks =
      integration.bundle().root() == integration.base() &&
      std::ranges::all_of(history, [](const CommitInfo& info) { return info.parents.size() == 1; });
  std::string commit = integration.tip();
  if (!only_tasks && !PushesOwnBranch(launch.rules.execution().delivery())) {
    v1::Task task;
    task.set_id(submit.task_id);
    task.set_spec(submit.spec);
    *task.mutable_author() = submit.author;
    *task.mutable_rules() = launch.rules;
    *task.mutable_bundle() = integration.bundle();
    ABSL_RETURN_IF_ERROR(code.Fetch(integration.base()));
    ABSL_ASSIGN_OR_RETURN(commit, code.Commit(history.front().tree,
                                              CommitFor(task, integration.base(), absl::Now())));
  }
  v1::Import import;
  import.mutable_source()->set_head(integration.tip());
  import.mutable_source()->set_merge_base(integration.base());
  ABSL_ASSIGN_OR_RETURN(*import.mutable_change(),
                        InspectChange(code, commit, launch.rules, launch.checkout.subdirectory(),
                                      integration.base()));
  return import;
}

}  // namespace snodo
