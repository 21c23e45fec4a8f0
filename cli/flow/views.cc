#include "cli/flow/views.h"

#include <absl/time/clock.h>

#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/task.h"

namespace snodo {
namespace {

constexpr int kDefaultLimit = 50;

}  // namespace

Json TimeJson(const google::protobuf::Timestamp& time) {
  return time.seconds() == 0
             ? Json()
             : Json(absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", FromProto(time), absl::UTCTimeZone()));
}

const v1::Job& FindJob(const v1::Task& task, std::string_view id) {
  const auto found = std::ranges::find_if(
      task.jobs(), [&](const v1::Job& job) { return job.id().starts_with(id); });
  return found == task.jobs().end() ? *task.jobs().rbegin() : *found;
}

absl::Duration Elapsed(const v1::Job& job) {
  return absl::Trunc(
      (job.has_end_time() ? FromProto(job.end_time()) : absl::Now()) - FromProto(job.start_time()),
      absl::Milliseconds(1));
}

Json JobJson(const v1::Job& job) {
  UsageTotals usage;
  usage.Add(job.usage());
  return {{"job_id", job.id()},
          {"task_id", job.task_id()},
          {"title", job.title()},
          {"status", Word(job.status())},
          {"outcome", TextOrNull(job.outcome())},
          {"started_at", TimeJson(job.start_time())},
          {"ended_at", TimeJson(job.end_time())},
          {"elapsed_seconds", absl::ToDoubleSeconds(Elapsed(job))},
          {"usage", usage.ToJson()}};
}

absl::StatusOr<v1::GetTaskDiffResponse> FetchDiff(const Client& client, const v1::Task& task,
                                                  int max_lines) {
  v1::GetTaskDiffRequest request;
  request.set_task_id(task.id());
  request.set_max_lines(max_lines);
  ABSL_ASSIGN_OR_RETURN(v1::GetTaskDiffResponse diff, client.Call(&TaskStub::GetTaskDiff, request));
  if (diff.omitted_lines() > 0) {
    absl::StrAppend(diff.mutable_diff(), "[", Count(diff.omitted_lines(), "more line"),
                    ": snodo task show ", task.id(), " --diff --max-diff-lines 0]\n");
  }
  return diff;
}

absl::Status ForEachTask(const ConnectedProject& open, v1::ListTasksRequest request,
                         const std::function<bool(const v1::Task&)>& visit) {
  request.set_project_id(open.project.id);
  return open.client.ForEachPage(
      &TaskStub::ListTasks, std::move(request),
      [&](const v1::ListTasksResponse& page) { return std::ranges::all_of(page.tasks(), visit); });
}

absl::Status ForEachJob(const ConnectedProject& open,
                        const std::function<bool(const v1::Job&)>& visit) {
  v1::ListJobsRequest request;
  request.set_project_id(open.project.id);
  return open.client.ForEachPage(
      &TaskStub::ListJobs, request,
      [&](const v1::ListJobsResponse& page) { return std::ranges::all_of(page.jobs(), visit); });
}

Option LimitOption() {
  return {"--limit", Option::Kind::kNumber, "Show the newest N (default 50; 0 for all)"};
}

bool IsFull(const Args& args, size_t shown) {
  const size_t limit = args.Number("--limit", kDefaultLimit);
  return limit > 0 && shown >= limit;
}

Json GrantJson(const v1::Grant& grant) {
  return {{"project_id", grant.project_id()},
          {"principal", grant.principal()},
          {"access", TextOrNull(Word(grant.access()))},
          {"roles", JsonArray(grant.roles())}};
}

std::string WhyWaiting(const v1::Task& task) {
  const v1::LanePosition& place = task.lane();
  if (task.state() == v1::TASK_STATE_DELIVERING)
    return DestinationOf(task) == Destination::kCheckout ? "offered to the checkout"
                                                         : "being put on the branch";
  if (!place.set_aside().empty()) return "set aside until its turn: " + place.set_aside();
  if (task.state() == v1::TASK_STATE_JUDGING)
    return "being checked on " + (place.behind().empty() ? "the branch's tip" : place.behind());
  return place.behind().empty() ? "waits for its turn"
                                : "passed on " + place.behind() + ", and waits for it to land";
}

}  // namespace snodo
