#include "controller/core/backend.h"

#include "common/task/deliberation.h"
#include "controller/core/traces.h"

namespace snodo {

Backend::Backend(std::unique_ptr<Database> opened, std::unique_ptr<Keys> loaded,
                 const BackendOptions& options)
    : database(std::move(opened)),
      keys(std::move(loaded)),
      cache_folder(options.cache_folder),
      notifier(*database),
      chain(*database),
      tasks(*database, *keys,
            [this](const Transition& transition) {
              metrics.CountTransition(transition);
              TraceTransition(transition);
            }),
      steps(*database, *keys, options.lease_time),
      errands(*database, *keys),
      plans(*database, *keys),
      recons(*database, *keys),
      councils(*database, *keys, tasks),
      projects(*database),
      sessions(*database),
      principals(*database),
      team(*database, *keys),
      protocols(projects),
      gate(options.team, options.limits, *database, principals, steps),
      last_call_seconds(absl::ToUnixSeconds(absl::Now())) {}

absl::Status Backend::FinishStep(const Mutation& mutation, const input::StepFinished& finished) {
  if (IsReconId(mutation.task_id)) return recons.Apply(mutation, finished);
  if (IsDeliberationId(mutation.task_id)) return councils.Apply(mutation, finished);
  return tasks.Apply(mutation, finished).status();
}

}  // namespace snodo
