#include "cli/mcp/waiting.h"

#include "cli/flow/follow.h"
#include "cli/flow/views.h"
#include "cli/plans/current_plan.h"
#include "cli/plans/running.h"
#include "cli/shell/terminal.h"
#include "common/task/plan.h"

namespace snodo::mcp {

absl::StatusOr<v1::Task> AwaitJob(const Client& client, const v1::Task& task,
                                  const std::string& job_id, absl::Duration timeout) {
  const std::string awaited = FindJob(task, job_id.empty() ? task.id() : job_id).id();
  v1::Task latest = task;
  const auto running = [&] { return !FindJob(latest, awaited).has_end_time(); };
  if (!running()) return latest;
  const absl::Status status = WatchTask(client, task.id(),
                                        {.on_line =
                                             [&](const v1::Progress& line) {
                                               if (line.job_id() == awaited) Print(line.text());
                                             },
                                         .on_task =
                                             [&](const v1::Task& now) {
                                               latest = now;
                                               return running();
                                             },
                                         .deadline = absl::Now() + timeout})
                                  .status();
  if (!absl::IsDeadlineExceeded(status)) ABSL_RETURN_IF_ERROR(status);
  return latest;
}

absl::StatusOr<v1::Plan> AwaitRun(const ConnectedProject& open, const v1::Plan& plan,
                                  absl::Duration timeout) {
  // The questions of an interactive run are for the person who started it.
  Board board(plan.options().interactive() ? Board::Style::kSilent : Board::Style::kLines, "");
  absl::StatusOr<v1::Plan> ended = FollowPlan(open, plan, board, absl::Now() + timeout);
  if (absl::IsDeadlineExceeded(ended.status())) return FetchPlan(open, plan.key());
  return ended;
}

Json RunStatusJson(const v1::Plan& plan) {
  Json fields = RunJson(plan);
  fields.update(
      {{"id", plan.run_id()},
       {"exit_code",
        IsRunning(plan) ? Json() : Json(plan.phase() == v1::PLAN_PHASE_COMPLETED ? 0 : 1)},
       {"created_at", TimeJson(plan.start_time())},
       {"completed_at", TimeJson(plan.end_time())}});
  return fields;
}

}  // namespace snodo::mcp
