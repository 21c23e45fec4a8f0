#include "cli/flow/decide.h"

#include "cli/flow/launch.h"
#include "common/task/task.h"

namespace snodo {

absl::StatusOr<v1::Task> SendDecision(const ConnectedProject& open, const v1::Task& task,
                                      v1::DecideTaskRequest request) {
  const bool proceeds = request.ruling() == v1::RULING_PROCEED;
  // Once the change is judged, nothing that follows calls a model.
  const bool calls_models =
      task.stage() == v1::STAGE_PROPOSAL || task.state() != v1::TASK_STATE_ESCALATED;
  if (proceeds && calls_models && !open.client.team()) {
    RunRequest run = Continuing(task, CurrentRules(task));
    run.judges_only = task.has_handoff_rules() || task.has_imported();
    for (const v1::PendingDecision& question : task.pending_decisions()) {
      if (!question.scope().empty())
        run.model_overrides[question.scope()] = question.proposed_model();
    }
    ABSL_RETURN_IF_ERROR(ChooseSettings(run, task.checkout().path(), *request.mutable_settings(),
                                        *request.mutable_credentials()));
  }
  if (proceeds) ABSL_RETURN_IF_ERROR(AddRemoteAccess(open, task, *request.mutable_credentials()));
  ABSL_ASSIGN_OR_RETURN(const auto response, open.client.Call(&TaskStub::DecideTask, request));
  return response.task();
}

}  // namespace snodo
