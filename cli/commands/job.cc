#include <absl/time/clock.h>

#include "cli/commands/commands.h"
#include "cli/flow/follow.h"
#include "cli/flow/views.h"
#include "cli/plans/running.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/task.h"

namespace snodo {
namespace {

int ShowJob(const v1::Job& job, const Args& args, int exit_code = 0) {
  Json fields = JobJson(job);
  if (exit_code != 0) fields["error"] = job.outcome();
  return args.Show(fields,
                   absl::StrCat("Job:      ", job.id(), "\nTask:     ", job.task_id(), ": ",
                                job.title(), "\nStatus:   ", Word(job.status()),
                                "\nElapsed:  ", absl::FormatDuration(Elapsed(job)),
                                job.outcome().empty() ? "" : "\nOutcome:  " + job.outcome()),
                   exit_code);
}

Outcome ListJobs(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  Json jobs = Json::array();
  std::vector<std::vector<std::string>> rows = {{"JOB", "STATUS", "STARTED", "TASK", "SPEC"}};
  ABSL_RETURN_IF_ERROR(ForEachJob(open, [&](const v1::Job& job) {
    if (args.json()) jobs.push_back(JobJson(job));
    rows.push_back({job.id(), Word(job.status()), LocalTime(FromProto(job.start_time())),
                    job.task_id(), FirstLine(job.title(), 50)});
    return !IsFull(args, rows.size() - 1);
  }));
  return args.Show({{"jobs", jobs}}, Table(rows, "No jobs yet."));
}

Outcome JobStatus(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  if (const auto plan = PlanOfJob(open, args.Text("ID"))) {
    const Json fields = RunJson(*plan);
    return args.Show(fields,
                     absl::StrCat("Job:      ", plan->run_id(), "\nPlan:     ", plan->name(),
                                  "\nStatus:   ", TextMember(fields, "status")));
  }
  ABSL_ASSIGN_OR_RETURN(const v1::Task task, open.GetTask(args.Text("ID")));
  return ShowJob(FindJob(task, args.Text("ID")), args);
}

Outcome EndWait(const absl::Status& status, const std::string& job_id) {
  if (absl::IsCancelled(status)) return kInterruptedCode;
  return absl::IsDeadlineExceeded(status)
             ? absl::DeadlineExceededError(job_id + " is still running; it goes on")
             : status;
}

Outcome WaitForPlan(const ConnectedProject& open, const v1::Plan& started, absl::Time deadline,
                    const Args& args) {
  Board board(Board::Style::kSilent, "");
  const absl::StatusOr<v1::Plan> plan = FollowPlan(open, started, board, deadline);
  return plan.ok() ? ShowRun(*plan, args) : EndWait(plan.status(), started.run_id());
}

Outcome Wait(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  const absl::Time deadline = args.Has("--timeout")
                                  ? absl::Now() + absl::Seconds(args.Number("--timeout", 0))
                                  : absl::InfiniteFuture();
  if (const auto plan = PlanOfJob(open, args.Text("ID")))
    return WaitForPlan(open, *plan, deadline, args);
  ABSL_ASSIGN_OR_RETURN(absl::StatusOr<v1::Task> task, open.GetTask(args.Text("ID")));
  const std::string job_id = FindJob(*task, args.Text("ID")).id();
  const auto is_running = [&](const v1::Task& now) { return !FindJob(now, job_id).has_end_time(); };
  if (is_running(*task)) {
    task = WatchTask(open.client, task->id(), {.on_task = is_running, .deadline = deadline});
  }
  if (!task.ok()) return EndWait(task.status(), job_id);
  // So that a script finds the branch there, even if the job's own follower is a moment behind.
  if (const absl::Status settled = SettleTaskBranch(open, *task); !settled.ok())
    PrintError(absl::StrCat("Warning: ", settled.message()));
  const v1::Job& job = FindJob(*task, job_id);
  return ShowJob(job, args, ExitCodeOf(job));
}

Outcome CancelJob(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  if (const auto plan = PlanOfJob(open, args.Text("ID"))) return CancelRun(open, *plan, args);
  ABSL_ASSIGN_OR_RETURN(const v1::Task task, open.GetTask(args.Text("ID")));
  auto request = RequestFor<v1::CancelTaskRequest>(task);
  request.set_job_id(FindJob(task, args.Text("ID")).id());
  ABSL_ASSIGN_OR_RETURN(const auto response, open.client.Call(&TaskStub::CancelTask, request));
  return ShowJob(FindJob(response.task(), request.job_id()), args);
}

}  // namespace

Command JobCommand() {
  const Option id{"ID", kRequired, "A job, or a task for its latest job"};
  return {
      .name = "job",
      .help = "Jobs: each run of a task, from a command until the task comes to rest",
      .subcommands = {{"list", "List this project's jobs, newest first", {LimitOption()}, ListJobs},
                      {"status", "Show one", {id}, JobStatus},
                      LogsCommand(),
                      {"wait",
                       "Wait for one to end, and exit with its code",
                       {id, {"--timeout,-t", kNumber, "Give up after N seconds"}},
                       Wait},
                      {"cancel", "Stop one, with its model calls and commands", {id}, CancelJob}}};
}

}  // namespace snodo
