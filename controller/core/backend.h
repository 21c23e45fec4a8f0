// What the services and loops of one controller share.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "controller/code/project_code.h"
#include "controller/core/gate.h"
#include "controller/core/metrics.h"
#include "controller/core/protocols.h"
#include "controller/store/chain_writer.h"
#include "controller/store/council_store.h"
#include "controller/store/errand_queue.h"
#include "controller/store/notifier.h"
#include "controller/store/plan_store.h"
#include "controller/store/recon_store.h"
#include "controller/store/session_store.h"
#include "controller/store/task_store.h"
#include "controller/store/team_store.h"

namespace snodo {

struct BackendOptions {
  Path cache_folder;
  absl::Duration lease_time;
  bool team = false;
  CallerLimits limits;
};

// Thread-safe.
struct Backend {
  Backend(std::unique_ptr<Database> opened, std::unique_ptr<Keys> loaded,
          const BackendOptions& options);

  absl::StatusOr<ProjectCode> Code(const std::string& project_id) const {
    return ProjectCode::Open(*database, cache_folder, project_id);
  }

  // Gives a step's result to the task, recon or deliberation that it belongs to.
  absl::Status FinishStep(const Mutation& mutation, const input::StepFinished& finished);

  const std::unique_ptr<Database> database;
  const std::unique_ptr<Keys> keys;
  const Path cache_folder;
  Metrics metrics;
  Notifier notifier;
  ChainWriter chain;
  TaskStore tasks;
  StepQueue steps;
  ErrandQueue errands;
  PlanStore plans;
  ReconStore recons;
  CouncilStore councils;
  ProjectStore projects;
  SessionStore sessions;
  PrincipalStore principals;
  TeamStore team;
  Protocols protocols;
  Gate gate;
  std::atomic<int64_t> last_call_seconds;
  // First streams and loops end, and calls that are under way may finish. Then those are cut off.
  Cancellation stopping;
  Cancellation cutting_off;
};

}  // namespace snodo
