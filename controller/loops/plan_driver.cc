#include "controller/loops/plan_driver.h"

#include "common/base/text.h"
#include "common/task/plan.h"
#include "controller/loops/crew.h"
#include "controller/loops/plan_moves.h"

namespace snodo {
namespace {

// Returns whether to look again at once.
absl::StatusOr<bool> MakeOneMove(Backend& backend, const v1::Plan& plan) {
  const std::optional<PlanMove> move = NextMove(plan, absl::Now());
  if (!move) return false;
  absl::Status status = CarryOut(backend, plan, *move);
  // A task that could not be cancelled has just ended, or is about to.
  if (!status.ok() && move->action == PlanMove::Action::kCancel) return false;
  if (!status.ok() && !absl::IsUnavailable(status) && !absl::IsAborted(status) &&
      !absl::IsAlreadyExists(status))
    status = backend.plans.Commit(plan, MoveInstead(plan, *move, ToUtf8(status.message())));
  if (absl::IsAborted(status) || absl::IsAlreadyExists(status)) return false;
  ABSL_RETURN_IF_ERROR(status);
  return true;
}

void Drive(Backend& backend, const PlanId& id) {
  for (Notifier::Subscription changes(backend.notifier, id.Topic());
       !backend.stopping.cancelled();) {
    const absl::StatusOr<v1::Plan> plan = backend.plans.Read(id);
    if (!plan.ok() || !IsRunning(*plan)) return;
    const absl::StatusOr<bool> moved = MakeOneMove(backend, *plan);
    if (!moved.ok())
      LOG_EVERY_N_SEC(WARNING, 10) << "running the plan " << id.key << ": " << moved.status();
    if (!moved.value_or(false)) changes.Wait();
  }
}

}  // namespace

void DrivePlans(Backend& backend) {
  Crew crew;
  for (Notifier::Subscription changes(backend.notifier, kPlansTopic); !backend.stopping.cancelled();
       changes.Wait()) {
    for (const PlanId& id : backend.plans.ListRunning().value_or(std::vector<PlanId>()))
      crew.Start(id.Topic(), [&backend, id] { Drive(backend, id); });
  }
}

}  // namespace snodo
