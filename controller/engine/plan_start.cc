#include "controller/engine/plan_start.h"

#include <map>
#include <set>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/task/plan.h"
#include "common/task/task.h"
#include "controller/engine/integration.h"

namespace snodo {
namespace {

bool IsMock(const v1::RunPlanRequest& request) {
  return request.launch().settings().coder_kind() == v1::CODER_KIND_MOCK;
}

absl::Status CheckShape(const v1::RunPlanRequest& request) {
  const std::string& queue = request.options().queue();
  if (!IsPlanName(request.name()) || (!queue.empty() && !IsPlanName(queue)))
    return InvalidArgument("a plan's or queue's name has only letters, digits, `.`, `_` and `-`");
  if (std::max<size_t>(request.entries_size(), request.waves_size()) > limits::kPlanTasks)
    return OverLimit("the plan is over the limit of ", limits::kPlanTasks, " tasks; split it");
  const auto is_wave = [&](int id) { return id >= 1 && id <= request.waves_size(); };
  for (int i = 0; i < request.waves_size(); ++i) {
    if (request.waves(i).id() != i + 1 ||
        !std::ranges::all_of(request.waves(i).depends_on(), is_wave))
      return InvalidArgument(
          "waves must be numbered from 1, in order, and depend only on each other");
  }
  std::set<std::string_view> keys;
  for (const v1::PlanEntry& entry : request.entries()) {
    if (!is_wave(entry.wave()) || WaveOfTaskId(entry.key()) == 0 ||
        !keys.insert(entry.key()).second)
      return InvalidArgument("the task `", FirstLine(entry.key(), 60),
                             "` is misnamed, repeated or in no wave");
    if (entry.spec().size() > limits::kSpecBytes)
      return OverLimit("the spec of ", entry.key(), " is over the limit of ", limits::kSpecBytes,
                       " bytes");
  }
  const int only = request.options().only_wave();
  return only == 0 || is_wave(only) ? absl::OkStatus() : NotFound("the plan has no wave ", only);
}

void TakeEntries(const v1::Plan& held, const v1::RunPlanRequest& request, v1::Plan& plan) {
  std::map<std::string_view, const v1::PlanEntry*> earlier;
  // Each dry run starts from nothing.
  if (!IsMock(request)) {
    for (const v1::PlanEntry& entry : held.entries()) earlier.emplace(entry.key(), &entry);
  }
  for (v1::PlanEntry given : request.entries()) {
    given.set_spec_hash(SpecHash(given.spec()));
    const auto found = earlier.find(given.key());
    v1::PlanEntry& entry = *plan.add_entries();
    if (found != earlier.end()) entry = *found->second;
    v1::PlanStatus status = SettleStatus(given, entry);
    if (entry.task_id().empty() && status != v1::PLAN_STATUS_COMPLETED)
      status = v1::PLAN_STATUS_PENDING;
    const bool changed = status != entry.status() || given.spec_hash() != entry.spec_hash() ||
                         given.module() != entry.module();
    entry.set_superseded(entry.superseded() || (changed && status != v1::PLAN_STATUS_COMPLETED));
    entry.set_status(status);
    entry.set_key(given.key());
    entry.set_wave(given.wave());
    entry.set_spec(given.spec());
    entry.set_spec_hash(given.spec_hash());
    entry.set_module(given.module());
  }
  for (const auto& [key, entry] : earlier) {
    if (entry->wave() == 0) *plan.add_entries() = *entry;
  }
}

absl::Status TakeTarget(const v1::Plan& held, const v1::Launch& launch, bool mock, v1::Plan& plan) {
  v1::Integration& integration = *plan.mutable_integration() = held.integration();
  const std::string& target = launch.checkout().branch();
  const bool has_work = !mock && integration.tip() != integration.base();
  if (target == plan.branch() || (has_work && integration.target_branch() != target)) {
    return FailedPrecondition(
        "the work on ", plan.branch(), " is for ",
        has_work ? PrintablePath(integration.target_branch()) : "another branch",
        "; switch to that, and run the plan again");
  }
  integration.set_branch(plan.branch());
  integration.set_target_branch(target);
  integration.set_target_tip(launch.tip());
  if (!has_work) ResetIntegration(integration, launch.tip());
  if (held.protocol_hash() != plan.protocol_hash() || held.mode() != plan.mode())
    integration.clear_tested();
  return absl::OkStatus();
}

absl::Status TakeOptions(const PlanLaunch& launch, v1::Plan& plan) {
  v1::PlanOptions& options = *plan.mutable_options() = launch.request.options();
  const int own = launch.rules.mode().concurrency();
  if (own > 0 && (options.concurrency() <= 0 || own < options.concurrency()))
    options.set_concurrency(own);
  if (options.interactive() && options.concurrency() > 1) {
    return FailedPrecondition("--interactive takes one task at a time, and the concurrency is ",
                              options.concurrency(), "; set `llm.coder.concurrency` to 1");
  }
  if (options.interactive()) options.set_concurrency(1);
  // A queue delivers its own branch, once.
  const bool leaves_it = plan.branch().starts_with("queue/") && !plan.waves().empty();
  const v1::Delivery delivery = launch.rules.execution().delivery();
  if (!IsMock(launch.request) && delivery >= v1::DELIVERY_LOCAL_MERGE &&
      !(leaves_it && PushesOwnBranch(delivery)))
    plan.set_delivery(delivery);
  for (const v1::Validator& validator : launch.rules.validators()) {
    if (validator.wave_scope()) plan.add_wave_validators(validator.id());
  }
  return absl::OkStatus();
}

}  // namespace

std::string PlanKey(const v1::RunPlanRequest& request) {
  return absl::StrCat(IsMock(request) ? "mock " : "", request.waves().empty() ? "queue " : "",
                      request.name());
}

std::string IntegrationBranch(const v1::Plan& held, const v1::RunPlanRequest& request) {
  if (IsMock(request)) return PlanKey(request);
  if (!held.branch().empty()) return held.branch();
  const std::string& queue = request.options().queue();
  return absl::StrCat(queue.empty() ? "plan/" + request.name() : "queue/" + queue, "/integration");
}

absl::StatusOr<PlanMove> StartPlan(const v1::Plan& held, const PlanLaunch& launch, absl::Time now) {
  const v1::RunPlanRequest& request = launch.request;
  ABSL_RETURN_IF_ERROR(CheckShape(request));
  PlanMove move{.now = now};
  v1::Plan& plan = move.plan;
  plan.set_project_id(request.project_id());
  plan.set_name(request.name());
  plan.set_key(PlanKey(request));
  plan.set_revision(held.revision());
  plan.set_intent(Head(CleanText(request.intent()), limits::kJustificationBytes));
  *plan.mutable_waves() = request.waves();
  for (v1::PlanWave& wave : *plan.mutable_waves()) wave.clear_visited();
  plan.set_branch(IntegrationBranch(held, request));
  plan.set_run_id(launch.run_id);
  plan.set_phase(v1::PLAN_PHASE_ADOPTING);
  plan.set_submitter(launch.submitter);
  plan.set_sponsor(launch.sponsor);
  *plan.mutable_author() = request.author();
  plan.set_session_id(launch.session_id);
  plan.set_protocol_hash(launch.rules.protocol_hash());
  plan.set_mode(launch.rules.mode().id());
  *plan.mutable_settings() = request.launch().settings();
  *plan.mutable_checkout() = request.launch().checkout();
  if (request.has_hand_work() && !IsMock(request)) *plan.mutable_hand_work() = request.hand_work();
  *plan.mutable_start_time() = ToProto(now);
  ABSL_RETURN_IF_ERROR(TakeOptions(launch, plan));
  ABSL_RETURN_IF_ERROR(TakeTarget(held, request.launch(), IsMock(request), plan));
  TakeEntries(held, request, plan);
  move.Emit("plan_started", {{"by", launch.submitter},
                             {"mode", plan.mode()},
                             {"protocol_hash", plan.protocol_hash()},
                             {"branch", plan.branch()},
                             {"base_sha", request.launch().tip()},
                             {"task_count", request.entries_size()}});
  return move;
}

}  // namespace snodo
