#include "cli/mcp/run_options.h"
#include "cli/mcp/tool.h"
#include "cli/mcp/waiting.h"
#include "cli/plans/claims.h"
#include "cli/plans/current_plan.h"
#include "cli/plans/queues.h"
#include "cli/plans/running.h"
#include "common/protocol/words.h"
#include "common/task/plan.h"

namespace snodo::mcp {
namespace {

constexpr int kMostWaves = 100;
constexpr int kDefaultWaitSeconds = 3600;

absl::StatusOr<CurrentPlan> Verified(const ToolCall& call) {
  ABSL_ASSIGN_OR_RETURN(CurrentPlan plan, CurrentPlan::Load(call.open, call.Text("plan_name")));
  plan.CheckCitations(call.open);
  return plan;
}

Json ValidationJson(const PlanFiles& files) {
  return {{"valid", files.errors.empty()},
          {"errors", files.errors},
          {"warnings", files.warnings},
          {"wave_count", files.waves.size()},
          {"task_count", files.tasks.size()}};
}

Json OutlineJson(const PlanFiles& files) {
  const auto wave_json = [&](const v1::PlanWave& wave) {
    Json tasks = Json::array();
    for (const v1::PlanEntry& task : files.tasks) {
      if (task.wave() == wave.id()) tasks.push_back(task.key());
    }
    return Json{{"id", wave.id()}, {"depends_on", JsonArray(wave.depends_on())}, {"tasks", tasks}};
  };
  return {{"name", files.name},
          {"intent", files.intent},
          {"intent_ref", TextOrNull(files.intent_ref)},
          {"waves", JsonArray(files.waves, wave_json)}};
}

absl::StatusOr<CurrentPlan> CreateWaves(const ToolCall& call) {
  const int waves = call.Number("waves", 1);
  if (waves < 1 || waves > kMostWaves)
    return InvalidArgument("`waves` must be from 1 to ", kMostWaves);
  ABSL_RETURN_IF_ERROR(call.Run("plan create").status());
  for (int id = 2; id <= waves; ++id) {
    ABSL_RETURN_IF_ERROR(call.Run("plan add-wave", {{"PLAN", call.Text("plan_name")},
                                                    {"ID", absl::StrCat(id)},
                                                    {"--depends-on", absl::StrCat(id - 1)}})
                             .status());
  }
  return Verified(call);
}

ToolResult Decompose(const ToolCall& call) {
  ABSL_ASSIGN_OR_RETURN(const CurrentPlan plan, CreateWaves(call));
  return OutlineJson(plan.files);
}

ToolResult ProposePlan(const ToolCall& call) {
  ABSL_ASSIGN_OR_RETURN(const CurrentPlan plan, CreateWaves(call));
  const std::string advice = WhoElseRuns(call.Served(), "run_plan");
  return Json{
      {"status", "proposed"},
      {"plan", OutlineJson(plan.files)},
      {"validation", ValidationJson(plan.files)},
      {"instruction", absl::StrCat("Add each task with generate_spec, then call validate_plan",
                                   advice.empty() ? " and run_plan." : ". ", advice)}};
}

ToolResult GenerateSpec(const ToolCall& call) {
  ABSL_RETURN_IF_ERROR(call.Run("plan add-task").status());
  ABSL_ASSIGN_OR_RETURN(const PlanFiles plan,
                        PlanFiles::Load(call.open.project.root, call.Text("plan_name")));
  const v1::PlanEntry* task = plan.Find(call.Text("task_id"));
  if (task == nullptr) return absl::AbortedError("the plan was edited meanwhile; call this again");
  return plan.SpecPath(task->wave(), task->key())
      .lexically_relative(call.open.project.root)
      .native();
}

ToolResult ValidatePlan(const ToolCall& call) {
  ABSL_ASSIGN_OR_RETURN(const CurrentPlan plan, Verified(call));
  Json fields = ValidationJson(plan.files);
  if (!plan.files.errors.empty() || plan.IsComplete()) return fields;
  ABSL_ASSIGN_OR_RETURN(const QueuePlace place, Enqueue(call.open.project.root, plan.files.name));
  fields.update(
      {{"queue", place.queue}, {"position", place.position}, {"already_queued", place.was_there}});
  return fields;
}

ToolResult GetPlan(const ToolCall& call) {
  ABSL_ASSIGN_OR_RETURN(const CurrentPlan plan, Verified(call));
  Json statuses = Json::object();
  Json modules = Json::object();
  Json runs = Json::object();
  for (const v1::PlanEntry& task : plan.files.tasks) {
    statuses[task.key()] = Word(task.status());
    if (!task.module().empty()) modules[task.key()] = task.module();
    if (!task.task_id().empty())
      runs[task.key()] = {{"task_id", task.task_id()}, {"detail", TextOrNull(plan.Detail(task))}};
  }
  Json summary;
  if (!plan.held.key().empty()) (summary = RunStatusJson(plan.held)).erase("tasks");
  Json fields = OutlineJson(plan.files);
  fields.update({{"tasks", statuses},
                 {"task_modules", modules},
                 {"task_runs", runs},
                 {"run_summary", summary},
                 {"validation", ValidationJson(plan.files)}});
  return fields;
}

ToolResult RunPlan(const ToolCall& call) {
  if (call.Flag("no_isolation"))
    return InvalidArgument("every task runs in a sandbox; leave out `no_isolation`");
  ABSL_ASSIGN_OR_RETURN(const CurrentPlan plan, Verified(call));
  ABSL_ASSIGN_OR_RETURN(const Json started, StartRun(call, "plan run"));
  Json fields = {{"plan", plan.files.name},
                 {"status", "accepted"},
                 {"job_id", started["job_id"]},
                 {"validation", ValidationJson(plan.files)}};
  if (!call.Flag("wait")) return fields;
  ABSL_ASSIGN_OR_RETURN(v1::Plan run, FetchPlan(call.open, TextMember(started, "job_id")));
  ABSL_ASSIGN_OR_RETURN(
      run, AwaitRun(call.open, run, absl::Seconds(call.Number("timeout", kDefaultWaitSeconds))));
  fields.update(RunStatusJson(run));
  return fields;
}

ToolResult RecordTaskStatus(const ToolCall& call) {
  const Claim claim{call.Text("who"), call.Text("notes"), call.Text("plan_name"),
                    call.Text("task_id")};
  if (call.Text("status") != "completed") {
    ABSL_RETURN_IF_ERROR(WithdrawClaim(call.open.project.root, claim));
    return Json{{"status", "withdrawn"}, {"task_id", claim.task_id}};
  }
  ABSL_RETURN_IF_ERROR(SaveClaim(call.open.project.root, claim));
  return Json{{"status", "pending"},
              {"task_id", claim.task_id},
              {"proposal", claim.ToJson()},
              {"instruction", "Nothing changes until a person confirms it: " + claim.Command()}};
}

}  // namespace

Tools PlanTools() {
  const auto plan = [] {
    return Required("plan_name", kText, "The plan: letters, digits, `.`, `_` and `-`");
  };
  const auto task = [] {
    return Required("task_id", kText, "Its wave, a number and a name, as in 1.1_models");
  };
  const std::vector<Parameter> outline = {
      Required("intent", kText, "What the plan is for").As("DESCRIPTION"), plan().As("--name"),
      Optional("waves", kNumber, "How many; 1 by default"),
      Optional("intent_ref", kText, "The intent record that it serves").As("--intent-ref")};
  return {
      {"decompose",
       "Starts a plan of empty waves, each depending on the one before. Calls no model.", outline,
       Decompose},
      {"propose_plan", "As decompose, and also says what the plan still lacks.", outline,
       ProposePlan},
      {"generate_spec",
       "Adds a task to a plan, and returns the path of its spec.",
       {plan().As("PLAN"), task().As("ID"),
        Required("spec", kText, "All that its coder is told").As("--spec"),
        Optional("parent_task_ref", kText, "The task that it is a part of").As("--parent"),
        Optional("replace", kFlag, "Overwrite a task of this id").As("--replace"),
        Optional("module", kText, "Confine it to one of the protocol's modules").As("--module")},
       GenerateSpec},
      {"validate_plan",
       "Reports every problem of a plan. One that has none joins the default queue.",
       {plan()},
       ValidatePlan},
      {"get_plan", "A plan's waves, how each task stands, and its latest run.", {plan()}, GetPlan},
      {"run_plan",
       "Runs a plan or resumes it, as a job. If it is running already, returns that job.",
       {plan().As("NAME"), Optional("wave", kNumber, "Only this wave").As("--wave"),
        Optional("model", kText, "The coder's model. The judges' stay as they are")
            .As("--coder-model"),
        MockParameter(), Optional("no_isolation", kFlag, "Refused: every task runs in a sandbox"),
        ProtocolParameter(), Optional("wait", kFlag, "Return only when the run is over"),
        Optional("timeout", kNumber, "Seconds to wait; 3600 by default. The run goes on")},
       RunPlan},
      {"record_task_status",
       "Asks a person to confirm that one of a plan's tasks was finished by hand. Only they can "
       "mark unjudged work as done.",
       {plan(), task(),
        Required("status", kText, "pending withdraws the request").OneOf({"completed", "pending"}),
        Required("who", kText, "Who did the work"), Optional("notes", kText, "For the record")},
       RecordTaskStatus},
      {"record_intent",
       "Keeps what was asked for, unchanged, for plans to cite.",
       {Required("text", kText, "At most 10,000 characters").As("TEXT"),
        Optional("issue", kText, "The issue that it comes from").As("--issue"),
        Optional("supersedes", kText, "The intent that it replaces").As("--supersedes")},
       Runs("intent record")},
      {"get_intent",
       "One intent record.",
       {Required("intent_id", kText, "Its id").As("ID")},
       Runs("intent show")},
      {"list_intents",
       "The intent records, newest first.",
       {Optional("limit", kNumber, "50 by default").As("--limit")},
       Runs("intent list")},
  };
}

}  // namespace snodo::mcp
