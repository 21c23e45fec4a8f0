// How a run of a plan begins.
#pragma once

#include <absl/time/time.h>

#include "controller/engine/plan.h"
#include "snodo/v1/plan_service.pb.h"

namespace snodo {

struct PlanLaunch {
  // With its launch as the controller has admitted it, and `launch.tip` the target's tip.
  v1::RunPlanRequest request;
  v1::Rules rules;
  std::string run_id;
  std::string submitter;
  std::string sponsor;
  std::string session_id;
};

std::string PlanKey(const v1::RunPlanRequest& request);

// A plan stays on the integration branch of its first run. `held` is empty if it has had none.
std::string IntegrationBranch(const v1::Plan& held, const v1::RunPlanRequest& request);

// `held` comes with that branch's integration, if there is one.
absl::StatusOr<PlanMove> StartPlan(const v1::Plan& held, const PlanLaunch& launch, absl::Time now);

}  // namespace snodo
