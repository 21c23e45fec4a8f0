#include "controller/engine/integration.h"

#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/plan.h"
#include "common/task/task.h"

namespace snodo {
namespace {

void NoteTested(v1::Integration& integration, const v1::Task& task) {
  integration.clear_tested();
  if (task.rules().has_module()) return;
  integration.mutable_tested()->set_tree(CurrentChange(task).tree());
  *integration.mutable_tested()->mutable_round() = CurrentRound(task);
}

void NoteCarried(v1::Integration& integration, const v1::Task& carrier) {
  const v1::ImportSource& carried = carrier.imported().source();
  const bool landed = carrier.state() == v1::TASK_STATE_LANDED;
  const std::string& target_tip =
      landed ? CurrentChange(carrier).commit() : carrier.landing().parent();
  integration.set_target_tip(target_tip);
  // The branch has been rebuilt since. Its next merge finds what the target already holds.
  if (integration.base() != carried.merge_base()) return;
  if (integration.tip() == carried.head()) return ResetIntegration(integration, target_tip);

  integration.set_base(carried.head());
  v1::Bundle& left = *integration.mutable_bundle();
  if (target_tip == carried.head()) left.set_root(target_tip);
  left.mutable_parts()->DeleteSubrange(0,
                                       std::min(left.parts_size(), carrier.bundle().parts_size()));
}

std::string Detail(const v1::Task& task) {
  if (task.has_halt())
    return absl::StrCat(
        FirstLine(task.halt().reason(), 300),
        task.state() == v1::TASK_STATE_ESCALATED ? "\nDecide: snodo authorize " + task.id() : "");
  if (task.state() == v1::TASK_STATE_UNMERGED)
    return std::string(Head(task.delivery_problem(), 1000));
  if (IsAtRest(task)) return task.publication().request_url();
  if (task.state() != v1::TASK_STATE_JUDGING) return Word(task.state());
  if (task.stage() == v1::STAGE_RETEST) return "checking on the new tip";
  return task.stage() == v1::STAGE_PROPOSAL ? "judging the proposal" : "judging the change";
}

}  // namespace

void ResetIntegration(v1::Integration& integration, const std::string& commit) {
  integration.set_tip(commit);
  integration.set_base(commit);
  integration.clear_bundle();
  integration.mutable_bundle()->set_root(commit);
  integration.clear_tested();
}

absl::Status AddToIntegration(v1::Integration& integration, const v1::Task& task) {
  if (integration.tip() != CurrentChange(task).parent())
    return absl::AbortedError("the integration branch has moved");
  integration.set_tip(CurrentChange(task).commit());
  NoteTested(integration, task);
  v1::Bundle::Part& part = *integration.mutable_bundle()->add_parts();
  part.set_task_id(task.id());
  part.set_title(absl::StrCat(task.plan().entry(), ": ", task.jobs().rbegin()->title()));
  for (const v1::Round* round : {&task.proposal(), &CurrentRound(task)}) {
    for (const v1::Verdict& verdict : round->verdicts()) {
      v1::Verdict& kept = *part.add_verdicts();
      kept.set_validator_id(verdict.validator_id());
      kept.set_severity(verdict.severity());
      kept.set_authorized(verdict.authorized());
      kept.set_skipped(verdict.skipped());
    }
  }
  return absl::OkStatus();
}

bool MovesIntegration(const v1::Task& task) {
  const bool landed = task.state() == v1::TASK_STATE_LANDED;
  return task.has_bundle() ? landed || task.state() == v1::TASK_STATE_COMPLETED
                           : landed && task.plan().integrates();
}

absl::Status MoveIntegration(v1::Integration& integration, const v1::Task& task) {
  if (!task.has_bundle()) return AddToIntegration(integration, task);
  if (DestinationOf(task) == Destination::kOwnBranch) {
    *integration.mutable_publication() = task.publication();
  } else {
    NoteCarried(integration, task);
  }
  return absl::OkStatus();
}

void TraceTask(v1::PlanEntry& entry, const v1::Task& before, const v1::Task& task) {
  entry.set_task_state(task.state());
  entry.set_detail(Detail(task));
  if (PlanStatusOf(before) == PlanStatusOf(task)) return;
  entry.set_status(PlanStatusOf(task));
  entry.set_task_revision(task.revision());
}

}  // namespace snodo
