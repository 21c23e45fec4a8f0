#include "controller/engine/recon.h"

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/task.h"
#include "controller/engine/budget.h"

namespace snodo {
namespace {

constexpr int kMaxAgents = 64;
constexpr int kMaxPaths = 1000;

bool IsAtWork(const v1::ReconAgent& agent) { return !agent.has_answer() && agent.error().empty(); }

void Emit(ReconTransition& next, const std::string& type, const Json& fields) {
  if (next.recon.query().empty()) return;
  Json data = {{"op", type}, {"recon_id", next.recon.id()}};
  data.update(fields);
  next.events.push_back({type, std::move(data)});
}

void AddAgent(const input::StartRecon& start, const v1::ModelSettings& model,
              ReconTransition& next) {
  v1::Recon& recon = next.recon;
  v1::ReconAgent& agent = *recon.add_agents();
  agent.set_step_id(absl::StrCat(recon.id(), ".", recon.agents_size()));
  agent.set_model(model.endpoints(0).name());
  v1::Step& step = next.steps.emplace_back();
  step.set_id(agent.step_id());
  step.set_task_id(recon.id());
  step.set_project_id(recon.project_id());
  *step.mutable_labels() = start.execution.worker_labels();
  step.mutable_account()->set_person(recon.submitter());
  v1::Budget budget = start.execution.budget();
  budget.clear_tokens();
  budget.clear_cost();
  ChargeTo(budget, *step.mutable_account());
  if (recon.query().empty()) return GiveModel(model, step, *step.mutable_probe()->mutable_model());
  v1::ReconWork& work = *step.mutable_recon();
  GiveModel(model, step, *work.mutable_model());
  work.set_query(recon.query());
  *work.mutable_paths() = recon.paths();
  work.set_commit(recon.commit());
}

absl::Status Handle(ReconTransition& next, const input::StartRecon& start, absl::Time now) {
  const auto& models = start.settings.agents();
  if (models.empty() || models.size() > kMaxAgents ||
      std::ranges::any_of(models,
                          [](const v1::ModelSettings& model) { return model.endpoints().empty(); }))
    return InvalidArgument("name from 1 to ", kMaxAgents, " models to ask");
  if (start.recon.query().size() > limits::kSpecBytes || start.recon.paths_size() > kMaxPaths)
    return OverLimit("a recon takes a question of at most ", limits::kSpecBytes,
                     " bytes, and at most ", kMaxPaths, " paths");
  v1::Recon& recon = next.recon = start.recon;
  recon.set_status(v1::RECON_STATUS_RUNNING);
  *recon.mutable_create_time() = ToProto(now);
  *recon.mutable_deadline() = ToProto(now + absl::Seconds(start.settings.deadline_seconds()));
  for (const v1::ModelSettings& model : models) AddAgent(start, model, next);
  Emit(next, "recon_started",
       {{"query", Scrub(v1::Task(), recon.query())},
        {"paths", JsonArray(recon.paths())},
        {"commit", recon.commit()},
        {"models",
         JsonArray(recon.agents(), [](const v1::ReconAgent& agent) { return agent.model(); })},
        {"by", recon.submitter()}});
  return absl::OkStatus();
}

absl::Status Handle(ReconTransition& next, const input::StepFinished& finished, absl::Time) {
  auto& agents = *next.recon.mutable_agents();
  const auto agent = std::ranges::find(agents, finished.step_id, &v1::ReconAgent::step_id);
  if (agent == agents.end() || !IsAtWork(*agent))
    return absl::AbortedError("the step is no longer open");
  if (finished.result.has_answer()) {
    *agent->mutable_answer() = finished.result.answer();
    agent->mutable_answer()->set_text(Masked(agent->answer().text()));
  } else {
    const std::string& message = finished.result.fault().message();
    agent->set_error(message.empty() ? "the worker gave no answer" : Scrub(v1::Task(), message));
  }
  return absl::OkStatus();
}

absl::Status Handle(ReconTransition& next, const input::Tick&, absl::Time now) {
  if (next.recon.status() != v1::RECON_STATUS_RUNNING || now < FromProto(next.recon.deadline()))
    return absl::AbortedError("nothing is due");
  for (v1::ReconAgent& agent : *next.recon.mutable_agents()) {
    if (!IsAtWork(agent)) continue;
    agent.set_error(next.recon.query().empty()
                        ? "no answer in time; check that a worker is connected"
                        : "no answer within `llm.recon.deadline_seconds`");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ReconTransition> AdvanceRecon(v1::Recon recon, const input::ForRecon& input,
                                             absl::Time now) {
  ReconTransition next{.recon = std::move(recon)};
  ABSL_RETURN_IF_ERROR(
      std::visit([&](const auto& which) { return Handle(next, which, now); }, input));
  next.recon.set_revision(next.recon.revision() + 1);
  if (std::ranges::any_of(next.recon.agents(), IsAtWork)) return next;
  const auto answers = std::ranges::count_if(next.recon.agents(), &v1::ReconAgent::has_answer);
  next.recon.set_status(answers > 0 ? v1::RECON_STATUS_COMPLETE : v1::RECON_STATUS_FAILED);
  *next.recon.mutable_end_time() = ToProto(now);
  Emit(next, "recon_completed", {{"status", Word(next.recon.status())}, {"answers", answers}});
  return next;
}

}  // namespace snodo
