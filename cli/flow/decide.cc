#include "cli/flow/decide.h"

#include "cli/flow/council_views.h"
#include "cli/flow/launch.h"
#include "cli/flow/notifications.h"
#include "cli/flow/views.h"
#include "cli/shell/terminal.h"
#include "common/task/question.h"
#include "common/task/task.h"

namespace snodo {
namespace {

constexpr int kDiffLinesShown = 2000;

}  // namespace

absl::StatusOr<Review> ReadReview(const Client& client, const v1::Task& task) {
  Review review{.spec = absl::StrCat("Task ", task.id(), "\n  ", Hang(task.spec(), 2), "\n"),
                .questions = "To decide\n"};
  if (!task.rewrite().authored().empty())
    absl::StrAppend(&review.spec, "\nReworded as\n  ", Hang(task.rewrite().authored(), 2), "\n");
  if (task.state() == v1::TASK_STATE_ESCALATED && task.stage() != v1::STAGE_PROPOSAL) {
    ABSL_ASSIGN_OR_RETURN(const v1::GetTaskDiffResponse diff,
                          FetchDiff(client, task, kDiffLinesShown));
    if (diff.commit() != CurrentChange(task).commit())
      return absl::AbortedError("the task changed while it was being read; run this again");
    review.diff = absl::StrCat("Commit ", diff.commit(), "\n", diff.diff());
  }
  for (const v1::PendingDecision& question : task.pending_decisions())
    absl::StrAppend(&review.questions, "  ", Hang(DescribeQuestion(question), 4), "\n");
  if (const std::string advice = DescribeAdvice(task); !advice.empty())
    absl::StrAppend(&review.questions, "\n", advice, "\n");
  return review;
}

absl::StatusOr<v1::Task> Decide(const ConnectedProject& open, const v1::Task& shown,
                                v1::Ruling ruling, const std::string& reason) {
  auto request = RequestFor<v1::DecideTaskRequest>(shown);
  request.set_decision_etag(shown.decision_etag());
  request.set_ruling(ruling);
  request.set_justification(reason);
  // Once the change is judged, nothing that follows calls a model.
  const bool calls_models =
      shown.stage() == v1::STAGE_PROPOSAL || shown.state() != v1::TASK_STATE_ESCALATED;
  if (ruling == v1::RULING_PROCEED && calls_models && !open.client.team()) {
    RunRequest run = Continuing(shown, CurrentRules(shown));
    run.judges_only = shown.has_handoff_rules() || shown.has_imported() || shown.has_inquiry();
    for (const v1::PendingDecision& question : shown.pending_decisions()) {
      if (!question.scope().empty())
        run.model_overrides[question.scope()] = question.proposed_model();
    }
    ABSL_RETURN_IF_ERROR(ChooseSettings(run, shown.checkout().path(), *request.mutable_settings(),
                                        *request.mutable_credentials()));
  }
  if (ruling == v1::RULING_PROCEED) {
    ABSL_RETURN_IF_ERROR(AddRemoteAccess(open, shown, *request.mutable_credentials()));
    AddNotifications(open.client, *request.mutable_credentials());
  }
  ABSL_ASSIGN_OR_RETURN(const auto response, open.client.Call(&TaskStub::DecideTask, request));
  return response.task();
}

}  // namespace snodo
