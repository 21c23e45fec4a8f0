// Starts plans on the controller, and follows them.
#pragma once

#include <set>
#include <string>

#include "cli/plans/board.h"
#include "cli/plans/current_plan.h"
#include "cli/shell/command.h"

namespace snodo {

// Verifies the plan and starts a run, unless one is under way. With a `queue`, the work goes to
// that queue's integration branch.
absl::StatusOr<v1::Plan> StartPlan(const GovernedProject& open, const std::string& name,
                                   const std::string& queue, const Args& args);

// Starts the delivery of a queue's integration branch.
absl::StatusOr<v1::Plan> StartQueueDelivery(const GovernedProject& open, const std::string& queue,
                                            const std::vector<std::string>& plans,
                                            const Args& args);

// Until the run is over: shows it, keeps `status.json` and the local integration branch current,
// and takes deliveries to the checkout. CANCELLED on Ctrl-C; DEADLINE_EXCEEDED at the deadline.
absl::StatusOr<v1::Plan> FollowPlan(const ConnectedProject& open, const v1::Plan& started,
                                    Board& board, absl::Time deadline = absl::InfiniteFuture());

// Follows it as a command does, and leaves a follower behind on Ctrl-C.
Outcome WatchPlan(const ConnectedProject& open, const v1::Plan& started, const Args& args);

// All of `snodo run --plan`.
Outcome RunPlan(const GovernedProject& open, const std::string& name, const Args& args);

// The plan whose latest run has this job id, if any.
std::optional<v1::Plan> PlanOfJob(const ConnectedProject& open, const std::string& job_id);

// Returns once its tasks have stopped.
Outcome CancelRun(const ConnectedProject& open, const v1::Plan& plan, const Args& args);

// Exits 0 unless the run failed or was cancelled.
int ShowRun(const v1::Plan& plan, const Args& args);

}  // namespace snodo
