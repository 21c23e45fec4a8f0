#include "cli/flow/follow.h"
#include "cli/flow/views.h"
#include "cli/mcp/tool.h"
#include "cli/mcp/waiting.h"
#include "cli/plans/running.h"
#include "common/protocol/words.h"
#include "common/task/payload.h"
#include "common/task/task.h"

namespace snodo::mcp {
namespace {

constexpr int kDefaultJobs = 50;
constexpr int kMostJobs = 100;
constexpr int kMostJobsSearched = 5000;
constexpr int kDefaultTail = 50;
constexpr int kWatchedTail = 20;
constexpr int kDefaultWatchSeconds = 30;

Json Summary(const v1::Job& job) {
  return {{"id", job.id()},
          {"status", Word(job.status())},
          {"exit_code", job.has_end_time() ? Json(ExitCodeOf(job)) : Json()},
          {"created_at", TimeJson(job.start_time())},
          {"started_at", TimeJson(job.start_time())},
          {"completed_at", TimeJson(job.end_time())},
          {"task_id", job.task_id()},
          {"outcome", TextOrNull(job.outcome())}};
}

Json StatusJson(const v1::Task& task, const std::string& job_id) {
  Json fields = Summary(FindJob(task, job_id));
  fields.update(
      {{"task_spec", task.spec()},
       {"state", Word(task.state())},
       {"latest_job_id", task.jobs().rbegin()->id()},
       {"branch", TextOrNull(task.branch())},
       {"commit", TextOrNull(CurrentChange(task).commit())},
       {"change_request_url", TextOrNull(task.publication().request_url())},
       {"results", VerdictsJson(CurrentRound(task))},
       {"pending_decisions", JsonArray(task.pending_decisions(), QuestionJson)},
       {"hint", TextOrNull(task.has_halt() ? task.halt().hint() : task.delivery_problem())}});
  return fields;
}

ToolResult StatusAfter(const ToolCall& call, absl::Duration wait) {
  const std::string id = call.Text("job_id");
  const bool waits = wait > absl::ZeroDuration();
  if (std::optional<v1::Plan> plan = PlanOfJob(call.open, id)) {
    if (waits) {
      ABSL_ASSIGN_OR_RETURN(plan, AwaitRun(call.open, *plan, wait));
    }
    return RunStatusJson(*plan);
  }
  ABSL_ASSIGN_OR_RETURN(v1::Task task, call.open.GetTask(id));
  if (waits) {
    ABSL_ASSIGN_OR_RETURN(task, AwaitJob(call.open.client, task, id, wait));
  }
  return StatusJson(task, id);
}

absl::StatusOr<std::string> LogOf(const ToolCall& call, const std::string& stream, int tail) {
  std::vector<std::string> lines;
  if (const std::optional<v1::Plan> plan = PlanOfJob(call.open, call.Text("job_id"))) {
    for (const v1::Progress& line : plan->log()) {
      if (stream == "stdout" || line.severity() > v1::SEVERITY_PASS) lines.push_back(line.text());
    }
    lines.erase(lines.begin(), lines.end() - std::min<ptrdiff_t>(tail, std::ssize(lines)));
  } else {
    ABSL_ASSIGN_OR_RETURN(const Json log, call.Run("logs", {{"ID", call.Text("job_id")},
                                                            {"--stream", stream},
                                                            {"--tail", absl::StrCat(tail)}}));
    lines = log.value("lines", lines);
  }
  return absl::StrJoin(lines, "\n");
}

ToolResult GetJobLogs(const ToolCall& call) {
  const std::string stream = call.Has("stream") ? call.Text("stream") : "stdout";
  const int tail = call.Number("tail", kDefaultTail);
  ABSL_ASSIGN_OR_RETURN(const std::string log, LogOf(call, stream, tail));
  return Json{{"job_id", call.Text("job_id")}, {"stream", stream}, {"tail", tail}, {"log", log}};
}

ToolResult WatchJob(const ToolCall& call) {
  ABSL_ASSIGN_OR_RETURN(
      Json fields, StatusAfter(call, absl::Seconds(call.Number("timeout", kDefaultWatchSeconds))));
  ABSL_ASSIGN_OR_RETURN(fields["log"], LogOf(call, "stdout", kWatchedTail));
  return fields;
}

ToolResult ListJobs(const ToolCall& call) {
  const size_t limit = std::clamp(call.Number("limit", kDefaultJobs), 1, kMostJobs);
  Json jobs = Json::array();
  bool truncated = false;
  int searched = 0;
  ABSL_RETURN_IF_ERROR(ForEachJob(call.open, [&](const v1::Job& job) {
    const bool wanted = !call.Has("status") || call.Text("status") == Word(job.status());
    truncated = ++searched > kMostJobsSearched || (wanted && jobs.size() == limit);
    if (wanted && !truncated) jobs.push_back(Summary(job));
    return !truncated;
  }));
  return Json{{"jobs", jobs}, {"truncated", truncated}};
}

}  // namespace

Tools JobTools() {
  const Parameter job = Required("job_id", kText, "The job, or a task for its latest job");
  return {
      {"get_job_status",
       "How a job stands, and once it has ended, where its change is or why it stopped.",
       {job},
       [](const ToolCall& call) { return StatusAfter(call, absl::ZeroDuration()); }},
      {"watch_job",
       "Waits a while for a job to end, then gives its status and the end of its log.",
       {job, Optional("timeout", kNumber, "Seconds to wait; 30 by default")},
       WatchJob},
      {"get_job_logs",
       "The end of a job's log.",
       {job,
        Optional("stream", kText, "stderr keeps only warnings and errors")
            .OneOf({"stdout", "stderr"}),
        Optional("tail", kNumber, "How many entries; 50 by default")},
       GetJobLogs},
      {"list_jobs",
       "The jobs of the project's tasks, newest first.",
       {Optional("status", kText, "Only these")
            .OneOf({"queued", "running", "completed", "failed", "cancelled", "unmerged"}),
        Optional("limit", kNumber, "50 by default, and at most 100")},
       ListJobs},
  };
}

}  // namespace snodo::mcp
