#include "common/task/plan.h"

#include <absl/strings/numbers.h>

#include "cli/checkout/integration.h"
#include "cli/commands/commands.h"
#include "cli/plans/authoring.h"
#include "cli/plans/queues.h"
#include "cli/plans/running.h"
#include "cli/shell/input.h"
#include "cli/shell/terminal.h"
#include "cli/shell/warning.h"
#include "common/base/text.h"
#include "common/protocol/rules.h"

namespace snodo {
namespace {

Outcome StartPlanFile(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Project project, Project::Find());
  const std::string name = args.Text("--name", DefaultPlanName(args.Text("DESCRIPTION")));
  ABSL_RETURN_IF_ERROR(
      CreatePlan(project.root, name, args.Text("DESCRIPTION"), args.Text("--intent-ref")));
  return args.Show({{"plan", name}, {"path", (PlansFolder(project.root) / name).native()}},
                   absl::StrCat("Created the plan ", name, ".\nNext: snodo plan add-task ", name,
                                " 1.1_first --spec-file FILE"));
}

// Edits of one plan take turns.
Outcome Edit(const Args& args,
             const std::function<Outcome(const Project&, const PlanFiles&)>& edit) {
  ABSL_ASSIGN_OR_RETURN(const Project project, Project::Find());
  ABSL_RETURN_IF_ERROR(PlanFiles::Load(project.root, args.Text("PLAN")).status());
  ABSL_ASSIGN_OR_RETURN(const Fd lock, LockFile(PlansFolder(project.root), /*wait=*/true));
  ABSL_ASSIGN_OR_RETURN(const PlanFiles plan, PlanFiles::Load(project.root, args.Text("PLAN")));
  ABSL_RETURN_IF_ERROR(plan.CheckEditable());
  return edit(project, plan);
}

Outcome AddWaveTo(const Args& args) {
  int id = 0;
  if (!absl::SimpleAtoi(args.Text("ID"), &id)) return UsageError("a wave's id is a whole number");
  std::optional<std::vector<int>> depends_on;
  if (args.Has("--depends-on")) depends_on.emplace();
  for (const std::string& word : SplitList(args.Text("--depends-on"))) {
    if (!absl::SimpleAtoi(word, &depends_on->emplace_back()))
      return UsageError("--depends-on takes wave ids, as in 1,2");
  }
  return Edit(args, [&](const Project&, const PlanFiles& plan) -> Outcome {
    ABSL_RETURN_IF_ERROR(AddWave(plan, id, depends_on));
    return args.Show({{"plan", plan.name}, {"wave", id}},
                     absl::StrCat("The plan ", plan.name, " has wave ", id, "."));
  });
}

Outcome AddTaskTo(const Args& args) {
  if (args.Has("--spec-file") == args.Has("--spec"))
    return UsageError("give the task's spec with --spec-file FILE or --spec TEXT");
  ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
  NewPlanTask task{.id = args.Text("ID"),
                   .module = args.Text("--module"),
                   .parent = args.Text("--parent"),
                   .max_depth = config.Int("engine.max_subtask_depth"),
                   .replace = args.Has("--replace")};
  ABSL_ASSIGN_OR_RETURN(
      task.spec, args.Has("--spec") ? args.Text("--spec") : ReadSpecFile(args.Text("--spec-file")));
  return Edit(args, [&](const Project& project, const PlanFiles& plan) -> Outcome {
    if (!task.module.empty()) {
      ABSL_ASSIGN_OR_RETURN(const ProtocolFile file, ProtocolFile::Load(project.protocol_path()));
      ABSL_RETURN_IF_ERROR(
          ResolveRules(file.protocol, file.protocol.initial_mode(), task.module).status());
    }
    ABSL_RETURN_IF_ERROR(AddTask(plan, task));
    return args.Show({{"plan", plan.name}, {"task", task.id}},
                     absl::StrCat("Added ", task.id, " to ", plan.name, "."));
  });
}

Outcome ValidatePlan(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  ABSL_ASSIGN_OR_RETURN(CurrentPlan plan, CurrentPlan::Load(open, args.Text("NAME")));
  plan.CheckCitations(open);
  const PlanFiles& files = plan.files;
  const bool passed = files.errors.empty();
  if (passed && !plan.IsComplete())
    ABSL_RETURN_IF_ERROR(Enqueue(open.project.root, files.name).status());
  std::string text;
  for (const std::string& error : files.errors) absl::StrAppend(&text, "error: ", error, "\n");
  for (const std::string& warning : files.warnings)
    absl::StrAppend(&text, "warning: ", warning, "\n");
  const std::string summary =
      absl::StrCat("The plan ", files.name,
                   passed ? " is valid." : " has " + Count(files.errors.size(), "error") + ".");
  Json fields = {{"plan", files.name},
                 {"passed", passed},
                 {"errors", files.errors},
                 {"warnings", files.warnings}};
  if (!passed) fields["error"] = summary;
  return args.Show(fields, text + summary, passed ? 0 : 1);
}

Outcome RunNamedPlan(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const GovernedProject open, GovernedProject::Open(args.Text("--protocol")));
  return RunPlan(open, args.Text("NAME"), args);
}

Outcome CancelPlan(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const v1::Plan plan, FetchPlan(open, args.Text("NAME")));
  if (!IsRunning(plan)) return FailedPrecondition("no plan `", args.Text("NAME"), "` is running");
  return CancelRun(open, plan, args);
}

Outcome DeletePlan(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const CurrentPlan plan, CurrentPlan::Load(open, args.Text("NAME")));
  const std::string& name = plan.files.name;
  const bool begun =
      plan.completed() > 0 ||
      std::ranges::count(plan.files.tasks, v1::PLAN_STATUS_IN_PROGRESS, &v1::PlanEntry::status) > 0;
  if (begun && !args.Has("--force"))
    return FailedPrecondition(
        "the plan `", name,
        "` has tasks that are completed or in progress; --force deletes it anyway");
  // The controller is about to forget its own copy of the branch.
  if (!plan.held.key().empty())
    ABSL_RETURN_IF_ERROR(
        MirrorIntegration(open.client, UserRepository(open.project.root), plan.held, PrintWarning));
  v1::DeletePlanRequest request;
  request.set_project_id(open.project.id);
  for (const std::string& key : {name, "mock " + name}) {
    request.set_key(key);
    ABSL_RETURN_IF_ERROR(open.client.Call(&PlanStub::DeletePlan, request).status());
  }
  ABSL_RETURN_IF_ERROR(Dequeue(open.project.root, name));
  ABSL_RETURN_IF_ERROR(RemoveTree(plan.files.folder));
  return args.Show(
      {{"plan", name}},
      absl::StrCat("Deleted the plan ", name, ".",
                   plan.held.key().empty() ? "" : " The branch " + plan.held.branch() + " stays."));
}

}  // namespace

Command PlanCommand() {
  const Option name{"NAME", kRequired, "The plan"};
  const Option plan{"PLAN", kRequired, "The plan"};
  const Option protocol{"--protocol", kText, "Use this protocol file"};
  return {
      .name = "plan",
      .help = "Plans: waves of tasks that the controller runs",
      .subcommands = {{"create",
                       "Start a plan with one empty wave. Calls no model",
                       {{"DESCRIPTION", kRequired, "What it is for"},
                        {"--name,-n", kText, "By default made from the description"},
                        {"--intent-ref", kText, "The intent record that it serves"},
                        {"--protocol", kText, "Has no effect"},
                        {"--model,-m", kText, "Has no effect"},
                        {"--mock", kFlag, "Has no effect"}},
                       StartPlanFile},
                      {"add-wave",
                       "Add a wave, or set what one depends on",
                       {plan,
                        {"ID", kRequired, "The wave's number"},
                        {"--depends-on", kText, "Waves that must be completed first, as in 1,2"}},
                       AddWaveTo},
                      {"add-task",
                       "Add a task",
                       {plan,
                        {"ID", kRequired, "Its wave, a number and a name, as in 1.1_models"},
                        {"--spec-file", kText, "The file that says what to do"},
                        {"--spec", kText, "Or that text itself"},
                        {"--replace", kFlag, "Overwrite a task of this id"},
                        {"--module", kText, "Confine it to one of the protocol's modules"},
                        {"--parent", kText, "The task that it is a part of"}},
                       AddTaskTo},
                      PlanListCommand(),
                      PlanStatusCommand(),
                      {.name = "validate",
                       .help = "Report every problem; a plan that has none joins the default queue",
                       .options = {name},
                       .run = ValidatePlan,
                       .schema = "plan_validate"},
                      {"run",
                       "Run a plan, resume it, or follow one that is running. Exits 1 unless all "
                       "of it succeeds",
                       {name,
                        {"--wave,-w", kNumber, "Only this wave"},
                        {"--interactive,-i", kFlag, "Ask before each task"},
                        {"--background,-b", kFlag, "Print the job's id and return"},
                        {"--mock", kFlag, "A dry run, which records and lands nothing"},
                        {"--model,-m", kText, "The model for the judges and the built-in coder"},
                        {"--coder", kText, "The coder"},
                        {"--coder-model", kText, "The model for the coder alone"},
                        {"--mode", kText, "Run in this mode instead of the current one"},
                        protocol},
                       RunNamedPlan},
                      {"cancel", "Stop a running plan and its tasks", {name}, CancelPlan},
                      {"delete",
                       "Delete a plan's files",
                       {name, {"--force,-f", kFlag, "Even if it has been begun"}},
                       DeletePlan}}};
}

}  // namespace snodo
