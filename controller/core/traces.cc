#include "controller/core/traces.h"

#include "common/task/task.h"
#include "common/telemetry/tracing.h"

namespace snodo {

void TraceTransition(const Transition& transition) {
  const v1::Task& task = transition.task;
  const v1::Job& job = *task.jobs().rbegin();
  const absl::Time end = FromProto(job.end_time());
  if (!IsTracing() || end != FromProto(task.update_time())) return;
  const SpanAttributes attributes = {{"snodo.project.id", task.project_id()},
                                     {"snodo.job.id", job.id()},
                                     {"snodo.mode", CurrentRules(task).mode().id()},
                                     {"snodo.outcome", StatusWord(task)}};
  const absl::Status status =
      StatusWord(task).ends_with("_error") ? absl::UnknownError("") : absl::OkStatus();
  if (task.jobs_size() == 1)
    return RecordTaskSpan(task.id(), FromProto(job.start_time()), end, attributes, status);
  RecordSpan(task.id(), "job", FromProto(job.start_time()), end, attributes, status);
}

}  // namespace snodo
