#include "cli/flow/follow.h"
#include "cli/flow/inquiry.h"
#include "cli/flow/launch.h"
#include "cli/mcp/tool.h"
#include "cli/mcp/waiting.h"
#include "cli/plans/plan_files.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"
#include "common/task/payload.h"
#include "common/task/task.h"

namespace snodo::mcp {
namespace {

absl::StatusOr<std::string> SpecToValidate(const ToolCall& call) {
  if (call.Has("task_spec")) return call.Text("task_spec");
  if (call.Has("plan_name")) {
    ABSL_ASSIGN_OR_RETURN(const PlanFiles plan,
                          PlanFiles::Load(call.open.project.root, call.Text("plan_name")));
    if (const v1::PlanEntry* task = plan.Find(call.Text("task_id"))) return task->spec();
    return NotFound("the plan has no task `", call.Text("task_id"), "`");
  }
  if (!call.validation.id().empty()) return call.validation.spec();
  return InvalidArgument("give `task_spec`, or the `plan_name` of a plan that has this task");
}

Json ValidationJson(const v1::Task& task) {
  Json fields = InquiryJson(task);
  fields["task_id"] = task.inquiry().agent_task_id();
  fields["token_issued"] = task.has_agent_token();
  if (task.has_agent_token())
    fields["instruction"] =
        "Proceed. The server keeps the token, and it is good for this spec alone.";
  if (task.state() == v1::TASK_STATE_ESCALATED) {
    fields.update(
        {{"decision_id", task.id()},
         {"policy", Word(task.rules().policy())},
         {"options", {"proceed", "halt"}},
         {"instruction",
          absl::StrCat(
              "A person must decide, with `snodo authorize ", task.id(),
              "`. Then call validate_task again; or change the spec to meet the warnings.")}});
  }
  return fields;
}

ToolResult ValidateTask(const ToolCall& call) {
  ABSL_ASSIGN_OR_RETURN(const std::string spec, SpecToValidate(call));
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Head head,
                        UserRepository(call.open.project.root).ReadRef("HEAD"));
  v1::Inquiry inquiry;
  inquiry.set_phase(v1::PHASE_PRE_EXECUTE);
  inquiry.set_agent_task_id(call.Text("task_id"));
  ABSL_ASSIGN_OR_RETURN(
      v1::SubmitTaskRequest request,
      InquiryRequest(call.open, Continuing(call.validation, call.rules), inquiry, head));
  request.set_spec(spec);
  ABSL_ASSIGN_OR_RETURN(const auto started, call.open.client.Call(&TaskStub::SubmitTask, request));
  call.served.NoteValidation(inquiry.agent_task_id(), spec);
  // A cancelled call leaves it running, so that the next one finds its verdicts paid for.
  ABSL_ASSIGN_OR_RETURN(const v1::Task task, AwaitJob(call.open.client, started.task()));
  return ValidationJson(task);
}

ToolResult DispatchTask(const ToolCall& call) {
  const GovernedProject& open = call.open;
  ABSL_ASSIGN_OR_RETURN(
      const v1::Rules rules,
      ResolveRules(open.file.protocol, call.rules.mode().id(), call.Text("module")));
  RunRequest run = Continuing(call.validation, rules);
  if (call.Has("coding_model")) {
    if (open.client.team())
      return FailedPrecondition(
          "a team server chooses the coder's model; leave out `coding_model`");
    // What a person has signed comes first.
    run.model_overrides.emplace("coder", call.Text("coding_model"));
  }
  v1::SubmitTaskRequest request;
  ABSL_ASSIGN_OR_RETURN(*request.mutable_launch(), PrepareLaunch(open, run));
  ABSL_ASSIGN_OR_RETURN(*request.mutable_author(), UserRepository(open.project.root).ReadAuthor());
  request.set_request_id(RandomHex(24));
  request.set_project_id(open.project.id);
  request.set_spec(call.Text("task_spec"));
  request.set_module(call.Text("module"));
  request.set_validation_id(call.validation.id());
  ABSL_ASSIGN_OR_RETURN(const auto response, open.client.Call(&TaskStub::SubmitTask, request));
  const v1::Task& task = response.task();
  ABSL_RETURN_IF_ERROR(FollowInBackground(open, task));
  const std::string& job_id = task.jobs().rbegin()->id();
  return Json{{"status", "accepted"},
              {"task_id", job_id},
              {"job_id", job_id},
              {"task_ref", task.id()},
              {"task_spec", task.spec()}};
}

ToolResult RetryJob(const ToolCall& call) {
  if (call.Has("append_spec") && call.Has("revised_spec"))
    return InvalidArgument("give `append_spec` or `revised_spec`, not both");
  ABSL_ASSIGN_OR_RETURN(const Json started, call.RunInMode("run", {{"--background", ""}}));
  ABSL_ASSIGN_OR_RETURN(const v1::Task task, call.open.GetTask(TextMember(started, "task_id")));
  return Json{{"status", "accepted"},
              {"job_id", started["job_id"]},
              {"task_id", task.id()},
              {"description", task.spec()}};
}

ToolResult Propose(const ToolCall& call, v1::PendingDecision proposal) {
  // An agent's own name stands for its validation, and later for the task that was dispatched.
  const std::string& dispatched = call.validation.agent_token().spent_by();
  ABSL_ASSIGN_OR_RETURN(const v1::Task task,
                        call.open.GetTask(!dispatched.empty()            ? dispatched
                                          : call.validation.id().empty() ? call.Text("task_id")
                                                                         : call.validation.id()));
  proposal.set_proposal_reason(call.Text("justification"));
  auto request = RequestFor<v1::ProposeDecisionRequest>(task);
  *request.mutable_proposal() = std::move(proposal);
  ABSL_RETURN_IF_ERROR(call.open.client.Call(&TaskStub::ProposeDecision, request).status());
  return Json{
      {"status", "pending"},
      {"task_id", call.Text("task_id")},
      {"proposal", call.arguments},
      {"instruction", "Nothing changes until a person signs it: snodo authorize " + task.id()}};
}

ToolResult ProposeAdjudicate(const ToolCall& call) {
  v1::PendingDecision proposal;
  proposal.set_validator_id(call.Text("validator_id"));
  proposal.set_proposed_ruling(call.Text("decision") == "proceed" ? v1::RULING_PROCEED
                                                                  : v1::RULING_HALT);
  return Propose(call, std::move(proposal));
}

ToolResult ProposeSetModel(const ToolCall& call) {
  v1::PendingDecision proposal;
  proposal.set_proposed_model(call.Text("proposed_model"));
  proposal.set_scope(call.Text("scope"));
  return Propose(call, std::move(proposal));
}

}  // namespace

Tools TaskTools() {
  const Parameter task = Required(
      "task_id", kText, "The name that you validated it under, or the id of a task or job");
  const Parameter reason =
      Required("justification", kText, "Your reasons, for the person who decides");
  return {
      {"validate_task",
       "Has the mode's validators judge a spec before any work. The status is pass, escalate, "
       "blocker or validator_error. A pass earns the token that tools which change things need.",
       {Required("task_id", kText, "Your own name for the work, or a task's id in `plan_name`"),
        Optional("task_spec", kText,
                 "What to do, in full. By default the plan's, or the one last validated under this "
                 "name"),
        Optional("plan_name", kText, "The plan that holds the spec")},
       ValidateTask},
      {"dispatch_task",
       "Starts a job in which a coder carries out a validated spec, and spends the token. Returns "
       "at once.",
       {Required("task_spec", kText, "Exactly the spec that was validated"),
        Optional("coding_model", kText, "The coder's model. The judges' stay as they are"),
        Optional("module", kText, "Confine the change to one of the protocol's modules")},
       DispatchTask},
      {"retry_job",
       "Runs a job's task again as a new job, continuing its work. Returns at once.",
       {Required("job_id", kText, "The job, or its task").As("--retry"),
        Optional("append_spec", kText, "Guidance to add to the spec").As("--append-spec"),
        Optional("revised_spec", kText, "A spec to replace it").As("--replace-spec"),
        Optional("fresh_start", kFlag, "Drop the earlier work").As("--fresh-start")},
       RetryJob},
      {"propose_adjudicate",
       "Suggests what a person should decide about a validator's warning. Only they can sign it.",
       {task, Required("validator_id", kText, "The validator that warned"),
        Required("decision", kText, "What you suggest").OneOf({"proceed", "halt"}), reason},
       ProposeAdjudicate},
      {"propose_set_model",
       "Suggests another model for a task's coder or for one validator. Only a person can sign it.",
       {task, Required("proposed_model", kText, "The model"),
        Required("scope", kText, "`coder`, or `validator:` and its id"), reason},
       ProposeSetModel},
  };
}

}  // namespace snodo::mcp
