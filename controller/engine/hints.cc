#include "controller/engine/hints.h"

#include "common/base/text.h"
#include "common/task/task.h"

namespace snodo {
namespace {

std::string_view Remedy(const v1::Task& task) {
  switch (task.halt().cause()) {
    case v1::HALT_CAUSE_WF3:
      return "Give the mode a `pre_execute` validator in the protocol.";
    case v1::HALT_CAUSE_MAX_ITERATIONS:
      return "Split the work into smaller tasks.";
    case v1::HALT_CAUSE_NO_FILE_OPERATIONS:
      return "Say in the spec what should change.";
    case v1::HALT_CAUSE_HEAD_NOT_MOVED:
      return "Check whether .gitignore excludes the files that the task should change.";
    case v1::HALT_CAUSE_ESCALATED:
      return "Change the spec to meet the objection.";
    case v1::HALT_CAUSE_VALIDATOR_ERROR:
      return "This is no verdict on the work. Repair the validator, its model or its command.";
    case v1::HALT_CAUSE_ENVIRONMENT_ERROR:
    case v1::HALT_CAUSE_EXECUTION_ERROR:
      return "This is no verdict on the work. Repair the set-up.";
    case v1::HALT_CAUSE_TURN_BUDGET_EXHAUSTED:
      return "Raise `llm.coder.max_tool_turns`, or make the task smaller.";
    case v1::HALT_CAUSE_BUDGET_EXHAUSTED:
      return "This is no verdict on the work. Raise `execution.budget` in the protocol, or lower "
             "the role's `max_tokens`, which each call sets aside.";
    case v1::HALT_CAUSE_INTERNAL_ERROR:
      return "This is a fault in snodo; please report it.";
    default:
      return task.stage() == v1::STAGE_PROPOSAL
                 ? "A blocker cannot be authorised. Change the spec (--append-spec or "
                   "--replace-spec) or the protocol."
                 : "A blocker cannot be authorised. A retry shows the coder these findings; add "
                   "guidance with --append-spec.";
  }
}

}  // namespace

bool HandoffWentUnjudged(const v1::Task& task) {
  const v1::HaltCause cause = task.halt().cause();
  return task.stage() == v1::STAGE_HANDOFF &&
         (cause == v1::HALT_CAUSE_VALIDATOR_ERROR || cause == v1::HALT_CAUSE_BUDGET_EXHAUSTED);
}

int CountFailures(const v1::Task& task) {
  const std::string_view type = task.has_halt() ? HaltType(task.halt().cause()) : "";
  return task.failure_count() + (type == "blocker" || type == "escalate" ? 1 : 0);
}

absl::Status CheckRetryAllowed(const v1::Task& task, const v1::Rules& rules) {
  if (task.has_inquiry()) return FailedPrecondition(task.id(), " was only a validation");
  if (task.has_imported())
    return FailedPrecondition(task.id(), " came from a branch; run `snodo submit` on it again");
  if (task.halt().cause() == v1::HALT_CAUSE_MAX_ITERATIONS) {
    return FailedPrecondition(task.id(), " has used all its rounds; submit the work as a new task");
  }
  const int failures = CountFailures(task);
  if (failures < rules.execution().max_retries()) return absl::OkStatus();
  return FailedPrecondition(task.id(), " has failed ", Count(failures, "time"),
                            ", and `execution.max_retries` is ", rules.execution().max_retries(),
                            "; submit the work as a new task");
}

std::string HintFor(const v1::Task& task) {
  if (task.has_inquiry() && task.state() != v1::TASK_STATE_ESCALATED) return "";
  const std::string retry =
      task.halt().retryable() ? "\nRetry: snodo run --retry " + task.id() : "";
  if (task.state() == v1::TASK_STATE_ESCALATED)
    return absl::StrCat("Decide: snodo authorize ", task.id(), retry);
  const bool touches_protected =
      task.stage() != v1::STAGE_PROPOSAL && !CurrentChange(task).protected_paths().empty();
  if (touches_protected && !retry.empty()) {
    return absl::StrCat("Only a person may change those paths, outside any task.", retry,
                        " --fresh-start");
  }
  if (HandoffWentUnjudged(task)) {
    return absl::StrCat(Remedy(task), "\nThen: snodo task land ", task.id());
  }
  if (task.has_imported() && task.has_plan()) {
    return absl::StrCat(HaltType(task.halt().cause()) == "blocker"
                            ? "A blocker cannot be authorised. Add a task that mends it, or mend "
                              "the integration branch by hand."
                            : Remedy(task),
                        "\nThen run the plan again.");
  }
  if (task.has_imported()) {
    return absl::StrCat(HaltType(task.halt().cause()) == "blocker"
                            ? "A blocker cannot be authorised. Mend the branch."
                            : Remedy(task),
                        "\nThen: snodo submit");
  }
  if (retry.empty() && HaltType(task.halt().cause()) == "blocker") {
    return "A blocker cannot be authorised, and the task has no retries left. Submit a changed "
           "spec as a new task.";
  }
  return absl::StrCat(Remedy(task), retry);
}

std::string HandMergeRemedy(const v1::Checkout& target, const std::string& branch) {
  return absl::StrCat("Merge ", TargetName(target), " into ", branch,
                      " by hand, switch back, and run the plan again; the result is judged");
}

}  // namespace snodo
