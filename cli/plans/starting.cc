#include "cli/checkout/integration.h"
#include "cli/checkout/transfer.h"
#include "cli/flow/launch.h"
#include "cli/plans/running.h"
#include "cli/shell/terminal.h"
#include "cli/shell/warning.h"
#include "common/protocol/rules.h"
#include "common/task/plan.h"

namespace snodo {
namespace {

// The mode's rules, with the validators of every module that a task names, so that each has a
// model.
absl::StatusOr<v1::Rules> RulesFor(const GovernedProject& open, const v1::RunPlanRequest& request,
                                   const Args& args) {
  const std::string mode = args.Text("--mode", open.state.mode());
  ABSL_ASSIGN_OR_RETURN(v1::Rules rules, ResolveRules(open.file.protocol, mode, ""));
  std::set<std::string> modules = {""};
  for (const v1::PlanEntry& entry : request.entries()) {
    if (entry.status() == v1::PLAN_STATUS_COMPLETED || !modules.insert(entry.module()).second)
      continue;
    const absl::StatusOr<v1::Rules> own = ResolveRules(open.file.protocol, mode, entry.module());
    ABSL_RETURN_IF_ERROR(Annotate(own.status(), entry.key()));
    rules.mutable_validators()->MergeFrom(own->validators());
  }
  return rules;
}

absl::Status AddHandWork(const GovernedProject& open, const v1::Plan& held,
                         const std::string& branch, v1::RunPlanRequest& request) {
  const UserRepository repository(open.project.root);
  if (!held.key().empty())
    ABSL_RETURN_IF_ERROR(MirrorIntegration(open.client, repository, held, PrintWarning));
  const std::string& tip = request.launch().tip();
  ABSL_ASSIGN_OR_RETURN(const auto source, FindHandWork(repository, branch, held.integration(),
                                                        tip.empty() ? "HEAD" : tip));
  if (!source) return absl::OkStatus();
  *request.mutable_hand_work() = *source;
  return UploadSource(open.client, open.project.id, repository, *source);
}

absl::StatusOr<v1::Plan> Start(const GovernedProject& open, v1::RunPlanRequest request,
                               const v1::Plan& held, const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const v1::Rules rules, RulesFor(open, request, args));
  RunRequest run{.rules = rules};
  ApplyFlags(args, run);
  if (args.Has("--coder-model")) {
    if (open.client.team())
      return FailedPrecondition("a team server chooses the coder's model; leave out --coder-model");
    run.model_overrides["coder"] = args.Text("--coder-model");
  }
  ABSL_ASSIGN_OR_RETURN(*request.mutable_launch(), PrepareLaunch(open, run));
  ABSL_ASSIGN_OR_RETURN(*request.mutable_author(), UserRepository(open.project.root).ReadAuthor());
  ABSL_ASSIGN_OR_RETURN(const Config config, Config::Load(UserConfigPath()));
  request.set_request_id(RandomHex(24));
  request.set_project_id(open.project.id);
  request.mutable_options()->set_concurrency(config.Int("llm.coder.concurrency"));
  if (run.options.coder() != "mock" && !request.waves().empty() &&
      (request.options().queue().empty() || !held.key().empty()))
    ABSL_RETURN_IF_ERROR(AddHandWork(
        open, held, held.key().empty() ? "plan/" + request.name() + "/integration" : held.branch(),
        request));
  ABSL_ASSIGN_OR_RETURN(const auto response, open.client.Call(&PlanStub::RunPlan, request));
  return response.plan();
}

}  // namespace

absl::StatusOr<v1::Plan> StartPlan(const GovernedProject& open, const std::string& name,
                                   const std::string& queue, const Args& args) {
  ABSL_ASSIGN_OR_RETURN(CurrentPlan plan, CurrentPlan::Load(open, name));
  if (IsRunning(plan.held) && !args.Has("--mock")) {
    PrintError(
        "The plan is running already; following it. Edits to its files count from its next run.");
    return plan.held;
  }

  plan.CheckCitations(open);
  ABSL_RETURN_IF_ERROR(plan.files.Check());
  for (const std::string& warning : plan.files.warnings)
    PrintError("Warning: " + warning, v1::SEVERITY_WARN);

  v1::RunPlanRequest request;
  request.set_name(name);
  request.set_intent(plan.files.intent);
  std::ranges::sort(plan.files.waves, {}, &v1::PlanWave::id);
  request.mutable_waves()->Assign(plan.files.waves.begin(), plan.files.waves.end());
  request.mutable_entries()->Assign(plan.files.tasks.begin(), plan.files.tasks.end());
  if (args.Has("--wave") && args.Number("--wave", 0) == 0)
    return UsageError("waves are numbered from 1");
  request.mutable_options()->set_only_wave(args.Number("--wave", 0));
  request.mutable_options()->set_interactive(args.Has("--interactive"));
  request.mutable_options()->set_queue(queue);
  return Start(open, std::move(request), plan.held, args);
}

absl::StatusOr<v1::Plan> StartQueueDelivery(const GovernedProject& open, const std::string& queue,
                                            const std::vector<std::string>& plans,
                                            const Args& args) {
  v1::RunPlanRequest request;
  request.set_name(queue);
  request.set_intent(plans.empty() ? "its finished plans" : absl::StrJoin(plans, ", "));
  request.mutable_options()->set_queue(queue);
  return Start(open, std::move(request), {}, args);
}

}  // namespace snodo
