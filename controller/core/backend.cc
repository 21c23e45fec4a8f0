#include "controller/core/backend.h"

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
      projects(*database),
      sessions(*database),
      principals(*database),
      team(*database, *keys),
      protocols(projects),
      gate(options.team, options.limits, *database, principals, steps),
      last_call_seconds(absl::ToUnixSeconds(absl::Now())) {}

}  // namespace snodo
