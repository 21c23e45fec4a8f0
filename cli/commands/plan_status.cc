#include <sys/stat.h>

#include "cli/checkout/integration.h"
#include "cli/commands/commands.h"
#include "cli/flow/views.h"
#include "cli/plans/board.h"
#include "cli/plans/current_plan.h"
#include "cli/shell/terminal.h"
#include "cli/shell/warning.h"
#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/plan.h"
#include "common/task/task.h"

namespace snodo {
namespace {

constexpr size_t kUnassignedShown = 50;

Json LastActive(const PlanFiles& files) {
  time_t latest = 0;
  for (const Path& path : {files.plan_path(), files.folder / "status.json"}) {
    if (struct stat status{}; stat(path.c_str(), &status) == 0)
      latest = std::max(latest, status.st_mtime);
  }
  return TimeJson(ToProto(absl::FromTimeT(latest)));
}

Json PlanJson(const CurrentPlan& plan) {
  const PlanFiles& files = plan.files;
  const auto wave_json = [&](const v1::PlanWave& wave) {
    Json tasks = Json::array();
    for (const v1::PlanEntry& task : files.tasks) {
      if (task.wave() != wave.id()) continue;
      tasks.push_back({{"id", task.key()},
                       {"status", Word(task.status())},
                       {"task_id", TextOrNull(task.task_id())},
                       {"detail", TextOrNull(plan.Detail(task))}});
    }
    return Json{{"id", wave.id()}, {"depends_on", JsonArray(wave.depends_on())}, {"tasks", tasks}};
  };
  return {{"name", files.name},
          {"summary", files.intent},
          {"intent_ref", TextOrNull(files.intent_ref)},
          {"last_active", LastActive(files)},
          {"progress", {{"completed", plan.completed()}, {"total", files.tasks.size()}}},
          {"status", Word(plan.status())},
          {"running", IsRunning(plan.held)},
          {"wave_count", files.waves.size()},
          {"task_count", files.tasks.size()},
          {"waves", JsonArray(files.waves, wave_json)},
          {"errors", files.errors}};
}

std::string Waves(const CurrentPlan& plan) {
  std::string text;
  for (const v1::PlanWave& wave : plan.files.waves) {
    absl::StrAppend(&text, "Wave ", wave.id(),
                    wave.depends_on().empty()
                        ? ""
                        : " (depends on: " + absl::StrJoin(wave.depends_on(), ", ") + ")",
                    "\n");
    for (const v1::PlanEntry& task : plan.files.tasks) {
      if (task.wave() == wave.id())
        absl::StrAppend(&text, "  ", TaskLine(task, plan.Detail(task)), "\n");
    }
  }
  return text;
}

absl::StatusOr<Json> UnassignedTasks(const ConnectedProject& open) {
  Json tasks = Json::array();
  size_t seen = 0;
  ABSL_RETURN_IF_ERROR(ForEachTask(open, {}, [&](const v1::Task& task) {
    if (!task.has_plan() && !task.has_inquiry())
      tasks.push_back({{"task_id", task.id()},
                       {"status", StatusWord(task)},
                       {"title", FirstLine(task.spec(), 100)}});
    return ++seen < kUnassignedShown;
  }));
  return tasks;
}

Outcome ListPlans(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  std::map<std::string, v1::Plan> held;
  v1::ListPlansRequest request;
  request.set_project_id(open.project.id);
  ABSL_RETURN_IF_ERROR(open.client.ForEachPage(&PlanStub::ListPlans, request,
                                               [&](const v1::ListPlansResponse& page) {
                                                 for (const v1::Plan& plan : page.plans())
                                                   held.emplace(plan.key(), plan);
                                                 return true;
                                               }));
  Json fields = {{"plans", Json::array()}};
  std::vector<std::vector<std::string>> rows = {{"PLAN", "PROGRESS", "STATUS", "INTENT"}};
  std::string tree;
  for (const std::string& name : ListPlanNames(open.project.root)) {
    ABSL_ASSIGN_OR_RETURN(const CurrentPlan plan, CurrentPlan::Load(open, name, held[name]));
    fields["plans"].push_back(PlanJson(plan));
    rows.push_back({name, absl::StrCat(plan.completed(), "/", plan.files.tasks.size()),
                    Word(plan.status()) + (plan.files.errors.empty() ? "" : " (invalid)"),
                    FirstLine(plan.files.intent, 60)});
    absl::StrAppend(&tree, name, ": ", rows.back()[2], ", ", rows.back()[1],
                    Hang("\n" + Waves(plan), 2), "\n");
  }
  if (args.json()) {
    ABSL_ASSIGN_OR_RETURN(fields["unassigned_tasks"], UnassignedTasks(open));
  }
  return args.Show(fields, args.Has("--tree") && !tree.empty()
                               ? tree
                               : Table(rows, "No plans yet; `snodo plan create` starts one."));
}

Outcome PlanStatus(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const CurrentPlan plan, CurrentPlan::Load(open, args.Text("NAME")));
  ABSL_RETURN_IF_ERROR(plan.files.CheckEditable());
  for (const std::string& error : plan.files.errors)
    PrintError("Warning: " + error, v1::SEVERITY_WARN);
  if (!plan.held.key().empty())
    PrintWarning(
        MirrorIntegration(open.client, UserRepository(open.project.root), plan.held, PrintWarning));
  const std::string& undelivered = plan.held.delivery_problem();
  return args.Show(
      PlanJson(plan),
      absl::StrCat("Plan ", plan.files.name, IsRunning(plan.held) ? " (running)" : "", ": ",
                   FirstLine(plan.files.intent, 200), "\n", Waves(plan),
                   undelivered.empty() ? "" : "Not delivered: " + Hang(undelivered, 4) + "\n",
                   "Progress: ", plan.completed(), "/", plan.files.tasks.size(), " completed"));
}

}  // namespace

Command PlanListCommand() {
  return {.name = "list",
          .help = "List the plans",
          .options = {{"--tree", kFlag, "With their waves and tasks"}},
          .run = ListPlans,
          .schema = "plan"};
}

Command PlanStatusCommand() {
  return {"status", "Show a plan's waves and tasks", {{"NAME", kRequired, "The plan"}}, PlanStatus};
}

}  // namespace snodo
