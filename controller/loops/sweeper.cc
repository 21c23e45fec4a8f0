#include "controller/loops/sweeper.h"

#include "controller/store/task_queries.h"
#include "controller/store/upkeep.h"

namespace snodo {
namespace {

constexpr absl::Duration kSweepInterval = absl::Seconds(1);

// Ends the steps that have taken down every worker that they were given to.
absl::Status GiveUpExhaustedSteps(Backend& backend) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<v1::Lease> leases, backend.steps.FindExhausted());
  absl::Status first_error;
  for (const v1::Lease& lease : leases) {
    input::StepFinished lost{.step_id = lease.step_id()};
    lost.result.mutable_fault()->set_kind(v1::FAULT_KIND_ENVIRONMENT);
    lost.result.mutable_fault()->set_message(absl::StrCat(
        "a worker was lost ", StepQueue::kMaxLeases,
        " times while running the same step; check its log, and whether it ran out of memory"));
    const absl::Status status = backend.FinishStep(
        {.task_id = lease.task_id(), .lease = lease, .lease_must_be_expired = true}, lost);
    if (!absl::IsAborted(status)) first_error.Update(status);
  }
  return first_error;
}

absl::Status DropOld(Backend& backend, const Retention& retention) {
  int64_t lines = 0;
  for (int64_t batch = 1;
       retention.logs != absl::InfiniteDuration() && batch > 0 && !backend.stopping.cancelled();
       lines += batch) {
    ABSL_ASSIGN_OR_RETURN(batch, DropOldLogs(*backend.database, retention.logs));
  }
  int64_t packs = 0;
  if (retention.packs != absl::InfiniteDuration()) {
    ABSL_ASSIGN_OR_RETURN(packs, DropOldPacks(*backend.database, retention.packs));
  }
  if (lines + packs > 0)
    LOG(INFO) << "dropped " << lines << " old log lines and " << packs << " old packs";
  return absl::OkStatus();
}

}  // namespace

void SweepUntilStopped(Backend& backend, absl::Duration idle_time, const Cancellation& stop) {
  absl::Time last_work = absl::Now();
  while (stop.Sleep(kSweepInterval)) {
    absl::Status status = GiveUpExhaustedSteps(backend);
    status.Update(backend.tasks.Sweep());
    status.Update(backend.recons.Sweep());
    status.Update(backend.councils.Sweep());
    if (!status.ok()) LOG_EVERY_N_SEC(WARNING, 10) << "sweeping: " << status;
    if (idle_time == absl::InfiniteDuration()) continue;
    if (HasWorkInHand(*backend.database).value_or(true)) last_work = absl::Now();
    if (absl::Now() - std::max(last_work, absl::FromUnixSeconds(backend.last_call_seconds)) >
        idle_time)
      return;
  }
}

void ApplyRetention(Backend& backend, const Retention& retention) {
  do {
    if (const absl::Status status = DropOld(backend, retention); !status.ok())
      LOG(WARNING) << "applying retention: " << status;
  } while (backend.stopping.Sleep(absl::Hours(1)));
}

}  // namespace snodo
