#include "common/task/task.h"

#include <absl/time/clock.h>

#include "cli/checkout/branches.h"
#include "cli/checkout/submission.h"
#include "cli/commands/commands.h"
#include "cli/flow/follow.h"
#include "cli/flow/launch.h"
#include "cli/flow/notifications.h"
#include "cli/flow/views.h"
#include "cli/plans/claims.h"
#include "cli/plans/current_plan.h"
#include "cli/plans/status_file.h"
#include "cli/shell/terminal.h"
#include "common/audit/chain.h"
#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"

namespace snodo {
namespace {

using Tasks = std::vector<v1::Task>;

Json SummaryJson(const v1::Task& task) {
  return {{"task_id", task.id()},
          {"branch", task.branch()},
          {"attempt", task.attempts_size()},
          {"status", StatusWord(task)},
          {"mock", task.mock()},
          {"title", FirstLine(task.spec(), 100)},
          {"updated_at", TimeJson(task.update_time())}};
}

std::string SummaryTable(const Tasks& tasks, std::string_view if_empty) {
  std::vector<std::vector<std::string>> rows = {{"TASK", "STATUS", "ATTEMPT", "UPDATED", "BRANCH"}};
  for (const v1::Task& task : tasks) {
    rows.push_back({task.id(), StatusWord(task) + (task.mock() ? " (mock)" : ""),
                    absl::StrCat(task.attempts_size()), LocalTime(FromProto(task.update_time())),
                    task.branch()});
  }
  return Table(rows, if_empty);
}

// The project's tasks that `wanted` accepts, up to `--limit` if the command has one.
absl::StatusOr<Tasks> Collect(const ConnectedProject& open,
                              const std::function<bool(const v1::Task&)>& wanted,
                              const Args* limited) {
  Tasks tasks;
  ABSL_RETURN_IF_ERROR(ForEachTask(open, {}, [&](const v1::Task& task) {
    if (wanted(task)) tasks.push_back(task);
    return limited == nullptr || !IsFull(*limited, tasks.size());
  }));
  return tasks;
}

Outcome ListWhere(const Args& args, const std::function<bool(const v1::Task&)>& wanted,
                  std::string_view if_empty) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const Tasks tasks, Collect(open, wanted, &args));
  return args.Show({{"tasks", JsonArray(tasks, SummaryJson)}}, SummaryTable(tasks, if_empty));
}

Outcome ListTasks(const Args& args) {
  return ListWhere(args, [](const v1::Task&) { return true; }, "No tasks yet.");
}

Outcome Pull(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const v1::Task task, open.GetTask(args.Text("ID")));
  if (task.state() != v1::TASK_STATE_UNMERGED) return FollowTask(open, task, args);
  auto request = RequestFor<v1::RedeliverTaskRequest>(task);
  ABSL_ASSIGN_OR_RETURN(*request.mutable_checkout_path(),
                        UserRepository(open.project.root).TopLevel());
  ABSL_RETURN_IF_ERROR(AddRemoteAccess(open, task, *request.mutable_credentials()));
  AddNotifications(open.client, *request.mutable_credentials());
  ABSL_ASSIGN_OR_RETURN(const auto response, open.client.Call(&TaskStub::RedeliverTask, request));
  return FollowTask(open, response.task(), args);
}

Outcome Land(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const GovernedProject open, GovernedProject::Open(args.Text("--protocol")));
  ABSL_ASSIGN_OR_RETURN(const v1::Task task, open.GetTask(args.Text("ID")));
  ABSL_ASSIGN_OR_RETURN(
      v1::Rules rules,
      ResolveHandoffRules(open.file.protocol, args.Text("--mode", open.state.mode()),
                          task.rules().module().id(), task.rules().mode().id()));
  RunRequest run = Continuing(task, rules);
  run.judges_only = true;
  run.options.set_model(args.Text("--model", run.options.model()));
  auto request = RequestFor<v1::LandTaskRequest>(task);
  // A dry run is refused whatever it brings, and the refusal says more than a missing key would.
  if (task.mock()) rules.clear_validators();
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Head target,
                        ChooseTarget(UserRepository(open.project.root), "", args.Text("--into")));
  ABSL_ASSIGN_OR_RETURN(*request.mutable_launch(), PrepareLaunch(open, run, target));
  if (request.launch().checkout().branch() == task.branch()) {
    return FailedPrecondition(
        "you are on the task's own branch; switch to the branch that it should land on");
  }
  ABSL_ASSIGN_OR_RETURN(const auto response, open.client.Call(&TaskStub::LandTask, request));
  return FollowTask(open, response.task(), args);
}

// Returns what became of its branch.
absl::StatusOr<std::string> AbandonOne(const ConnectedProject& open, const v1::Task& task) {
  ABSL_ASSIGN_OR_RETURN(
      const auto response,
      open.client.Call(&TaskStub::AbandonTask, RequestFor<v1::AbandonTaskRequest>(task)));
  const absl::StatusOr<bool> deleted =
      DeleteTaskBranch(UserRepository(open.project.root), response.task());
  return absl::StrCat("Abandoned ", task.id(),
                      !deleted.ok() ? absl::StrCat("; ", deleted.status().message())
                      : *deleted    ? ", and deleted " + task.branch()
                                    : "");
}

Outcome Abandon(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const v1::Task task, open.GetTask(args.Text("ID")));
  ABSL_ASSIGN_OR_RETURN(const std::string text, AbandonOne(open, task));
  return args.Show({{"task_id", task.id()}, {"detail", text}}, text);
}

Outcome PruneTasks(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  const auto is_stale = [&](const v1::Task& task) {
    const int days = args.Number("--stale-days", task.rules().execution().branch_ttl_days());
    return IsAtRest(task) && !IsClosed(task) &&
           absl::Now() - FromProto(task.update_time()) >= absl::Hours(24) * days;
  };
  ABSL_ASSIGN_OR_RETURN(const Tasks stale, Collect(open, is_stale, nullptr));
  if (!stale.empty() && !args.Has("--yes")) {
    PrintError(SummaryTable(stale, ""));
    if (!Confirm("Abandon these tasks, and delete their branches?"))
      return absl::CancelledError("nothing was deleted; --yes skips the question");
  }
  for (const v1::Task& task : stale) {
    ABSL_ASSIGN_OR_RETURN(const std::string text, AbandonOne(open, task));
    if (!args.json()) Print(text);
  }
  return args.Show({{"pruned", JsonArray(stale, SummaryJson)}},
                   stale.empty() ? "No task is stale." : "");
}

Outcome ReviewTask(const Args& args) {
  if (args.Has("--report")) return TaskReportCommand().run(args);
  if (args.Has("--pending")) {
    const auto awaits = [](const v1::Task& task) {
      return HasPassed(task) && !task.mock() &&
             task.review_verdict() == v1::REVIEW_VERDICT_UNSPECIFIED;
    };
    return ListWhere(args, awaits, "No task awaits a review.");
  }
  if (!args.Has("VERDICT"))
    return UsageError("give a task and a verdict, or --pending, or --report");
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const v1::Task task, open.GetTask(args.Text("ID")));
  auto request = RequestFor<v1::ReviewTaskRequest>(task);
  request.set_verdict(
      ParseWord<v1::ReviewVerdict>(args.Text("VERDICT")).value_or(v1::REVIEW_VERDICT_UNSPECIFIED));
  request.set_notes(args.Text("--notes"));
  ABSL_RETURN_IF_ERROR(open.client.Call(&TaskStub::ReviewTask, request).status());
  return args.Show({{"task_id", task.id()}, {"verdict", Word(request.verdict())}},
                   absl::StrCat("Recorded ", task.id(), " as ", Word(request.verdict()), "."));
}

Outcome CompleteInPlan(const ConnectedProject& open, const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const CurrentPlan plan, CurrentPlan::Load(open, args.Text("--plan")));
  ABSL_RETURN_IF_ERROR(plan.files.CheckEditable());
  const std::string id = args.Text("ID");
  const v1::PlanEntry* task = plan.files.Find(id);
  if (task == nullptr)
    return NotFound("the plan has no task `", id, "`; `snodo plan status` lists them");
  if (task->status() == v1::PLAN_STATUS_COMPLETED)
    return FailedPrecondition(id, " is completed already");
  v1::CompletePlanTaskRequest request;
  request.set_request_id(RandomHex(24));
  request.set_project_id(open.project.id);
  request.set_key(plan.files.name);
  request.set_entry(id);
  const Claim claim = ReadClaim(plan.files.Record(id)).value_or(Claim());
  request.set_completed_by(args.Text("--who", claim.who));
  request.set_notes(args.Text("--notes", claim.notes));
  ABSL_ASSIGN_OR_RETURN(const auto response,
                        open.client.Call(&PlanStub::CompletePlanTask, request));
  ABSL_RETURN_IF_ERROR(ChangeStatusFile(plan.files.folder, [&](Json& status) {
    status["tasks"][id].update({{"status", "completed"},
                                {"completed_by", response.completed_by()},
                                {"completed_at", AuditTimestamp(absl::Now())},
                                {"judged", false}});
    status["tasks"][id].erase(kClaimKey);
    return absl::OkStatus();
  }));
  return args.Show(
      {{"plan", plan.files.name}, {"task", id}, {"judged", false}},
      absl::StrCat("Recorded ", id, " as finished by hand, unjudged. Nothing was landed."));
}

Outcome CompleteTask(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  if (args.Has("--plan")) return CompleteInPlan(open, args);
  ABSL_ASSIGN_OR_RETURN(const v1::Task task, open.GetTask(args.Text("ID")));
  auto request = RequestFor<v1::CompleteTaskRequest>(task);
  request.set_completed_by(args.Text("--who"));
  request.set_notes(args.Text("--notes"));
  ABSL_RETURN_IF_ERROR(open.client.Call(&TaskStub::CompleteTask, request).status());
  return args.Show(
      {{"task_id", task.id()}, {"judged", false}},
      absl::StrCat("Recorded ", task.id(), " as finished by hand, unjudged. Nothing was landed."));
}

}  // namespace

Command TaskCommand() {
  const Option id{"ID", kRequired, "The task"};
  const Option notes{"--notes", kText, "For the record"};
  return {
      .name = "task",
      .help = "Look at tasks, deliver them and tidy them away",
      .subcommands = {
          {"list", "List this project's tasks, newest first", {LimitOption()}, ListTasks},
          TaskShowCommand(),
          {"pull", "Follow a task, and bring its change into your checkout", {id}, Pull},
          {"land",
           "Judge a completed task under a mode that holds `merge`, and land it",
           {id,
            {"--mode", kText, "That mode, if it is not the current one"},
            {"--into", kText, "The branch to land on; by default the current one"},
            {"--protocol", kText, "Use this protocol file"},
            {"--model,-m", kText, "The model for its judges"}},
           Land},
          {"abandon", "Give a task up, and delete its branch", {id}, Abandon},
          {"prune",
           "Abandon the tasks that have lain untouched",
           {{"--stale-days,--days", kNumber, "For this long (default execution.branch_ttl_days)"},
            {"--yes,-y", kFlag, "Do not ask"}},
           PruneTasks},
          {"review",
           "Record what you made of a task's work",
           {{"ID", kArgument, "The task"},
            {"VERDICT", kArgument, "Your verdict", {"accepted", "amended", "discarded"}},
            notes,
            {"--pending", kFlag, "List passed tasks that have no review"},
            {"--report", kFlag, "The same as `task report`"},
            LimitOption()},
           ReviewTask},
          TaskReportCommand(),
          {"complete",
           "Record that a person finished a task's work, unjudged",
           {id,
            {"--plan,-p", kText, "The plan, if ID is one of its tasks"},
            {"--who,--by", kText, "Who did"},
            notes},
           CompleteTask}}};
}

}  // namespace snodo
