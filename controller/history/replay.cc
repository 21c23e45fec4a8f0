#include "controller/history/replay.h"

#include "common/audit/chain.h"
#include "common/base/text.h"
#include "common/protocol/predicates.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"
#include "common/task/task.h"
#include "controller/engine/constraints.h"
#include "controller/engine/import.h"
#include "controller/engine/rounds.h"
#include "controller/engine/verdicts.h"

namespace snodo {
namespace {

constexpr size_t kRulesRemembered = 64;
constexpr size_t kReasonBytes = 400;

v1::TallyAction RecordedAction(const PastEvent& event) {
  const std::string outcome = TextMember(event.data, "outcome");
  return outcome == "passed"      ? v1::TALLY_ACTION_PROCEED
         : outcome == "escalated" ? v1::TALLY_ACTION_ESCALATE
         : outcome == "blocked"   ? v1::TALLY_ACTION_HALT
                                  : v1::TALLY_ACTION_UNSPECIFIED;
}

v1::Stage StageOf(const PastEvent& event) {
  const std::string phase = TextMember(event.data, "phase");
  if (phase == "pre_execute") return v1::STAGE_PROPOSAL;
  if (phase == "mode_transition") return v1::STAGE_HANDOFF;
  return event.task.landing_mode.empty() ? v1::STAGE_CHANGE : v1::STAGE_RETEST;
}

// What the round of `task`'s stage comes to, if its validators say what they said then.
v1::Turn Retally(const v1::Task& task, const Verdicts& recorded) {
  v1::Turn turn;
  Verdicts verdicts;
  std::vector<std::string> reasons;
  const std::vector<const v1::Validator*> validators = ValidatorsOf(task);
  for (const v1::Verdict& old : recorded) {
    const auto validator = std::ranges::find(validators, old.validator_id(), &v1::Validator::id);
    if (validator == validators.end()) {
      reasons.push_back(old.validator_id() + " is not asked");
      continue;
    }
    v1::Verdict uncapped = old;
    uncapped.set_severity(std::max(old.severity(), old.severity_original()));
    const v1::Verdict& verdict = *verdicts.Add() = ApplyCap(**validator, std::move(uncapped));
    if (verdict.severity() != old.severity()) {
      reasons.push_back(absl::StrCat(old.validator_id(), " counts as ", Word(verdict.severity()),
                                     ", not ", Word(old.severity())));
    }
  }
  for (const v1::Validator* validator : validators) {
    if (std::ranges::count(recorded, validator->id(), &v1::Verdict::validator_id) == 0)
      turn.add_unasked(validator->id());
  }
  // Those who were not heard get the benefit of the doubt, and the turn names them.
  for (int i = 0; i < turn.unasked_size(); ++i) verdicts.Add()->set_severity(v1::SEVERITY_PASS);
  const v1::Rules& rules = CurrentRules(task);
  const v1::Tally tally = TallyVerdicts(rules.policy(), rules.quorum_threshold(), verdicts);
  const bool bypassed = validators.empty() && task.stage() != v1::STAGE_PROPOSAL;
  turn.set_would_be(bypassed || Proceeds(tally) ? v1::TALLY_ACTION_PROCEED : tally.action());
  if (!bypassed) reasons.push_back(tally.justification());
  turn.set_reason(absl::StrJoin(reasons, "; "));
  return turn;
}

// What a constraint checks, apart from what it is called and how much it weighs.
std::string TestOf(v1::Constraint constraint) {
  constraint.clear_id();
  constraint.clear_description();
  constraint.clear_severity();
  return constraint.SerializeAsString();
}

// The task's change under `rules`, from the record alone. Nothing if that takes its files'
// contents.
std::optional<v1::Change> RecheckFromRecord(const v1::Task& task, v1::Rules rules) {
  v1::Change change;
  const auto& earlier = CurrentRules(task).constraints();
  for (const v1::Constraint& constraint : rules.constraints()) {
    if (constraint.predicate() <= v1::PREDICATE_FILES_IN_SCOPE) continue;
    const auto same = std::ranges::find(earlier, TestOf(constraint), TestOf);
    if (same == earlier.end()) return std::nullopt;
    for (v1::Violation violation : task.change().violations()) {
      if (violation.constraint_id() != same->id()) continue;
      violation.set_constraint_id(constraint.id());
      violation.set_severity(constraint.severity());
      *change.add_violations() = std::move(violation);
    }
  }
  google::protobuf::erase_if(*rules.mutable_constraints(), [](const v1::Constraint& constraint) {
    return constraint.predicate() != v1::PREDICATE_FILES_IN_SCOPE;
  });
  ConstraintChecker checker(rules, nullptr);
  for (const v1::ChangedFile& file : task.change().files()) checker.AddFile(file, {});
  checker.Report(change);
  return change;
}

// What a validator is asked, apart from how its answer is weighed.
std::string QuestionOf(v1::Validator validator) {
  validator.clear_severity_cap();
  validator.clear_constraints();
  return validator.SerializeAsString();
}

}  // namespace

Replay::Replay(const v1::Protocol& proposed, Sources sources, size_t limit)
    : proposed_(proposed),
      sources_(std::move(sources)),
      limit_(limit),
      governed_(kRulesRemembered) {}

const v1::Task* Replay::Governed(const TaskFacts& facts, v1::Stage stage) {
  std::optional<v1::Task>& task =
      governed_[absl::StrCat(facts.mode, "\n", facts.module, "\n", facts.landing_mode)];
  if (!task) {
    absl::StatusOr<v1::Rules> rules = ResolveRules(proposed_, facts.mode, facts.module);
    absl::StatusOr<v1::Rules> handoff =
        facts.landing_mode.empty()
            ? v1::Rules()
            : ResolveHandoffRules(proposed_, facts.landing_mode, facts.module, facts.mode);
    if (!rules.ok() || !handoff.ok()) {
      ++gaps_["the proposed protocol lacks the task's mode or module"];
      return nullptr;
    }
    *task.emplace().mutable_rules() = *std::move(rules);
    if (!facts.landing_mode.empty()) *task->mutable_handoff_rules() = *std::move(handoff);
  }
  task->set_stage(stage);
  return &*task;
}

absl::Status Replay::AddEvent(const PastEvent& event) {
  const v1::TallyAction was = RecordedAction(event);
  if (event.type != "validate" || was == v1::TALLY_ACTION_UNSPECIFIED) return absl::OkStatus();
  const v1::Task* governed = Governed(event.task, StageOf(event));
  if (governed == nullptr) return absl::OkStatus();
  const Verdicts verdicts = VerdictsOf(event);
  v1::Turn turn = Retally(*governed, verdicts);

  // Some tasks are asked less than their mode asks, which only their record says.
  if (turn.would_be() != was || !turn.unasked().empty() || !event.task.submission_seen) {
    const absl::StatusOr<v1::Task> stored = sources_.task(event.task_id);
    if (!absl::IsNotFound(stored.status())) ABSL_RETURN_IF_ERROR(stored.status());
    if (stored.ok()) {
      TaskFacts facts = event.task;
      if (!facts.submission_seen) facts.module = stored->rules().module().id();
      governed = Governed(facts, StageOf(event));
      if (governed == nullptr) return absl::OkStatus();
      v1::Task task = *governed;
      if (stored->has_inquiry()) *task.mutable_inquiry() = stored->inquiry();
      if (stored->has_bundle()) *task.mutable_rules() = RulesForBundle(task.rules());
      turn = Retally(task, verdicts);
    }
  }
  totals_.set_rounds(totals_.rounds() + 1);
  turn.set_was(was);
  turn.set_task_id(event.task_id);
  turn.set_timestamp(event.timestamp);
  turn.set_sequence(event.sequence);
  turn.set_gate(TextMember(event.data, "phase"));
  turn.set_commit(TextMember(event.data, "commit"));
  Count(std::move(turn));
  return absl::OkStatus();
}

absl::Status Replay::AddTask(const v1::Task& task) {
  if (task.mock() || !task.has_change()) return absl::OkStatus();
  const v1::Task* governed = Governed({.mode = task.rules().mode().id(),
                                       .module = task.rules().module().id(),
                                       .landing_mode = task.handoff_rules().mode().id()},
                                      v1::STAGE_CHANGE);
  if (governed == nullptr) return absl::OkStatus();
  const v1::Rules rules =
      task.has_bundle() ? RulesForBundle(governed->rules()) : CurrentRules(*governed);
  std::optional<v1::Change> change = RecheckFromRecord(task, rules);
  if (!change) {
    absl::StatusOr<v1::Change> inspected = sources_.inspect(task, rules);
    if (absl::IsNotFound(inspected.status())) {
      ++gaps_["the change's commit is no longer kept"];
      return absl::OkStatus();
    }
    ABSL_ASSIGN_OR_RETURN(change, std::move(inspected));
  }
  totals_.set_changes(totals_.changes() + 1);
  const std::vector<Refusal> before = RefusalsOf(task.change());
  const std::vector<Refusal> after = RefusalsOf(*change);
  v1::Turn turn;
  turn.set_was(before.empty() ? v1::TALLY_ACTION_PROCEED : v1::TALLY_ACTION_HALT);
  turn.set_would_be(after.empty() ? v1::TALLY_ACTION_PROCEED : v1::TALLY_ACTION_HALT);
  turn.set_task_id(task.id());
  turn.set_timestamp(AuditTimestamp(FromProto(task.update_time())));
  turn.set_gate("constraints");
  turn.set_commit(task.change().commit());
  turn.set_reason(FirstLine(
      after.empty() ? "no longer refused by " + DescribeRefusals(before) : DescribeRefusals(after),
      kReasonBytes));
  if (after.empty()) {
    // A change that is refused is shown to no validator.
    for (const v1::Validator* validator : ValidatorsOf(*governed))
      turn.add_unasked(validator->id());
  }
  Count(std::move(turn));
  return absl::OkStatus();
}

void Replay::Count(v1::Turn turn) {
  if (turn.would_be() == turn.was()) return;
  if (turn.would_be() < turn.was()) {
    totals_.set_looser(totals_.looser() + 1);
  } else {
    totals_.set_stricter(totals_.stricter() + 1);
  }
  const std::string time = turn.timestamp();
  turns_.emplace(time, std::move(turn));
  if (turns_.size() > limit_) turns_.erase(turns_.begin());
}

v1::ReplayReport Replay::Report(const v1::Protocol& current) const {
  v1::ReplayReport report = totals_;
  for (auto turn = turns_.rbegin(); turn != turns_.rend(); ++turn)
    *report.add_turns() = turn->second;
  for (const auto& [reason, count] : gaps_) {
    v1::ReplayReport::Gap& gap = *report.add_gaps();
    gap.set_reason(reason);
    gap.set_count(count);
  }
  for (const v1::Validator& validator : proposed_.validators()) {
    const v1::Validator* now = FindById(current.validators(), validator.id());
    if (now == nullptr || QuestionOf(*now) != QuestionOf(validator))
      report.add_unknown_validators(validator.id());
  }
  return report;
}

}  // namespace snodo
