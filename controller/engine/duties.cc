#include "controller/engine/duties.h"

#include <set>

#include "common/base/text.h"
#include "common/task/task.h"
#include "controller/engine/decisions.h"

namespace snodo {
namespace {

int ApprovalsOfOthers(const v1::Task& task) {
  return std::max(task.rules().execution().approvals(),
                  task.handoff_rules().execution().approvals());
}

std::set<std::string> Approvers(Draft& draft) {
  std::set<std::string> names;
  for (const Json& claims : SignedConsents(draft, std::string(kApprovalsId)))
    names.insert(TextMember(claims, "resolved_by"));
  return names;
}

}  // namespace

void NoteContributor(Draft& draft) {
  const Context& context = draft.context();
  if (!context.member) return;
  for (const std::string& name : {context.person, context.member->sponsor}) {
    if (!name.empty() && !std::ranges::contains(draft.task().contributors(), name))
      draft.task().add_contributors(name);
  }
}

absl::Status CheckIsAnother(Draft& draft, std::string_view act) {
  const Context& context = draft.context();
  const auto& contributors = draft.task().contributors();
  if (!context.member || (!std::ranges::contains(contributors, context.person) &&
                          !std::ranges::contains(contributors, context.member->sponsor)))
    return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat("the protocol separates duties, so you cannot ",
                                                  act, " your own task; ask someone else to"));
}

bool AskForApprovals(Draft& draft) {
  v1::Task& task = draft.task();
  const int required = std::max(ApprovalsOfOthers(task), task.has_council() ? 1 : 0);
  const int wanted = required - static_cast<int>(Approvers(draft).size());
  if (wanted <= 0) return false;
  v1::PendingDecision& question = *task.add_pending_decisions();
  question.set_validator_id(kApprovalsId);
  question.set_commit(task.change().commit());
  question.set_approvals_wanted(wanted);
  question.set_finding(ApprovalsOfOthers(task) == 0
                           ? "the council's change passed, and needs a person's approval"
                           : absl::StrCat("the change passed, and needs ",
                                          Count(wanted, "more approval"),
                                          " from people other than its submitter"));
  task.set_decision_etag(task.decision_etag() + 1);
  draft.Emit("approval_requested", {{"commit", question.commit()}, {"approvals_wanted", wanted}});
  draft.Halt(v1::HALT_CAUSE_ESCALATED, question.finding());
  return true;
}

absl::Status CheckApprover(Draft& draft) {
  if (ApprovalsOfOthers(draft.task()) > 0) ABSL_RETURN_IF_ERROR(CheckIsAnother(draft, "approve"));
  if (!Approvers(draft).contains(draft.context().person)) return absl::OkStatus();
  return FailedPrecondition("you have approved this commit already; it needs someone else too");
}

}  // namespace snodo
