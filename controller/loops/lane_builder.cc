#include "controller/loops/lane_builder.h"

#include <absl/log/log.h>

#include "common/task/task.h"
#include "controller/code/task_inputs.h"
#include "controller/engine/lane.h"
#include "controller/store/task_queries.h"

namespace snodo {
namespace {

// Each task that is rebuilt wakes the builder again, for the one behind it.
absl::Status RebuildOne(Backend& backend, const std::vector<v1::Task>& lane) {
  const std::optional<Rebuild> rebuild = NextRebuild(lane);
  if (!rebuild) return absl::OkStatus();
  const v1::Task& task = *rebuild->task;
  ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend.Code(task.project_id()));
  input::Speculate speculate{.behind = rebuild->behind->id()};
  ABSL_ASSIGN_OR_RETURN(speculate.moved,
                        MoveToTip(code, task, CurrentChange(*rebuild->behind).commit()));
  speculate.moved.commit = task.change().commit();
  return backend.tasks.Apply({.task_id = task.id()}, speculate).status();
}

}  // namespace

void BuildLanes(Backend& backend) {
  for (Notifier::Subscription changes(backend.notifier, kLanesTopic); !backend.stopping.cancelled();
       changes.Wait()) {
    const auto lanes = ReadLanes(*backend.database, "", kLaneDepth, /*least_length=*/2);
    if (!lanes.ok()) continue;
    for (const std::vector<v1::Task>& lane : *lanes) {
      // A task that cannot be rebuilt is still dealt with at its turn.
      const absl::Status status = RebuildOne(backend, lane);
      if (!status.ok() && !absl::IsAborted(status))
        LOG_EVERY_N_SEC(WARNING, 10) << "building a lane: " << status;
    }
  }
}

}  // namespace snodo
