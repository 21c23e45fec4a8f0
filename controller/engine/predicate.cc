#include "controller/engine/predicate.h"

#include "common/base/text.h"
#include "common/evidence/attestation.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"
#include "common/task/task.h"
#include "controller/engine/verdicts.h"

namespace snodo {
namespace {

Json VerdictJson(const v1::Verdict& verdict) {
  Json json = {{"validator_id", verdict.validator_id()}, {"severity", Word(verdict.severity())}};
  if (verdict.severity_original() != v1::SEVERITY_UNSPECIFIED)
    json["capped_from"] = Word(verdict.severity_original());
  if (verdict.skipped()) json["skipped"] = true;
  if (verdict.authorized()) json["authorized"] = true;
  return json;
}

Json VerdictsJson(const v1::Task& task) {
  Json verdicts = Json::array();
  for (const auto& [stage, round] : {std::pair(v1::STAGE_PROPOSAL, &task.proposal()),
                                     {v1::STAGE_CHANGE, &task.review()},
                                     {v1::STAGE_HANDOFF, &task.handoff()},
                                     {v1::STAGE_RETEST, &task.retest()}}) {
    for (const v1::Verdict& verdict : round->verdicts()) {
      Json& json = verdicts.emplace_back(VerdictJson(verdict));
      json["stage"] = Word(stage);
      const v1::Validator* validator = nullptr;
      if (stage >= v1::STAGE_HANDOFF)
        validator = FindById(task.handoff_rules().validators(), verdict.validator_id());
      if (validator == nullptr)
        validator = FindById(task.rules().validators(), verdict.validator_id());
      if (validator != nullptr && !IsJudge(*validator) && !verdict.skipped())
        json["command"] = TextOrNull(Scrub(task, CommandAt(task, *validator, stage)));
    }
  }
  return verdicts;
}

// Those that were in fact called, fallbacks included.
Json ModelsJson(const v1::Task& task) {
  Json models = Json::array();
  for (const v1::Job& job : task.jobs()) {
    for (const v1::Usage& usage : job.usage()) {
      const Json model = {{"role", usage.role()}, {"model", usage.model()}};
      if (!std::ranges::contains(models, model)) models.push_back(model);
    }
  }
  return models;
}

Json ApprovalJson(const v1::Decision& decision) {
  const v1::PendingDecision& question = decision.question();
  return {{"by", decision.resolved_by()},
          {"decision", Word(decision.ruling())},
          {"validator_id", TextOrNull(question.validator_id())},
          {"model", TextOrNull(question.proposed_model())},
          {"commit", TextOrNull(question.commit())}};
}

Json PartJson(const v1::Bundle::Part& part) {
  return {{"task_id", part.task_id()},
          {"title", part.title()},
          {"verdicts", JsonArray(part.verdicts(), VerdictJson)}};
}

}  // namespace

bool EarnsAttestation(const v1::Task& before, const Transition& next) {
  const v1::Task& task = next.task;
  // Commits made by hand on a plan's branch are put there by the plan, with no offer.
  const bool adopted = task.has_plan() && task.has_imported() && !task.has_bundle() &&
                       !task.mock() && task.state() == v1::TASK_STATE_COMPLETED &&
                       before.state() != task.state();
  return adopted || std::ranges::any_of(next.events, [](const AuditEvent& event) {
           return event.type == "merge_offered" || event.type == "push_offered";
         });
}

Json GatePredicate(const v1::Task& task, const ChainHead& head) {
  const v1::Change& change = CurrentChange(task);
  std::vector<std::string> paths;
  for (const v1::ChangedFile& file : change.files()) paths.push_back(file.path());
  const bool in_plan = task.has_plan() && !task.has_bundle();
  return {
      {"project_id", task.project_id()},
      {"task_id", task.id()},
      {"title", task.jobs().rbegin()->title()},
      {"submitter", task.submitter()},
      {"time", AuditTimestamp(FromProto(task.update_time()))},
      {"change",
       {{"tree", change.tree()},
        {"base", change.parent()},
        {"patch_id", change.patch_id()},
        {"paths_hash", HashPaths(std::move(paths))}}},
      {"protocol", {{"hash", task.rules().protocol_hash()}, {"mode", task.rules().mode().id()}}},
      {"landing_protocol", task.has_handoff_rules()
                               ? Json{{"hash", task.handoff_rules().protocol_hash()},
                                      {"mode", task.handoff_rules().mode().id()}}
                               : Json()},
      {"coder", task.has_imported() ? Json() : Json(task.settings().coder_name())},
      {"models", ModelsJson(task)},
      {"attempts", task.attempts_size()},
      {"verdicts", VerdictsJson(task)},
      {"tested", IsTested(task)},
      {"approvals", JsonArray(task.decisions(), ApprovalJson)},
      {"delivery", in_plan ? "plan" : Word(task.delivery())},
      {"branch", in_plan ? task.plan().branch() : task.checkout().branch()},
      {"parts", JsonArray(task.bundle().parts(), PartJson)},
      {"audit", {{"sequence", head.event_count - 1}, {"event_hash", head.hash}}}};
}

}  // namespace snodo
