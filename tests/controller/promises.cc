#include "tests/controller/promises.h"

#include "common/protocol/rules.h"
#include "common/task/task.h"

namespace snodo::test {
namespace {

void Require(bool holds, const char* promise) {
  if (!holds) throw BrokenPromise(promise);
}

int CountEvents(const Transition& after, std::string_view type) {
  return static_cast<int>(std::ranges::count(after.events, type, &AuditEvent::type));
}

// A command speaks for one tree, and a judge for the change, whichever tree carries it.
std::string HeardKey(const v1::Task& task, const v1::Validator& validator, bool before_execution) {
  const std::string& subject = before_execution      ? task.spec()
                               : !IsJudge(validator) ? CurrentChange(task).tree()
                                                     : task.change().tree();
  return absl::StrCat(task.id(), "|", validator.id(), "|", subject);
}

std::string BlockerKey(const v1::Task& task, const v1::Validator& validator,
                       bool before_execution) {
  return absl::StrCat(task.spec(), "|", validator.id(), "|",
                      before_execution ? "" : task.change().patch_id());
}

bool IsMet(v1::Policy policy, int passes, int total) {
  if (policy == v1::POLICY_MAJORITY) return passes * 2 > total;
  if (policy == v1::POLICY_QUORUM) return passes * 3 >= total * 2;
  return policy == v1::POLICY_ANY ? passes > 0 : passes == total;
}

const v1::Validator* FindValidator(const v1::Task& task, const std::string& id) {
  const v1::Validator* validator = FindById(task.handoff_rules().validators(), id);
  return validator != nullptr ? validator : FindById(task.rules().validators(), id);
}

}  // namespace

void Promises::WitnessResult(const v1::Task& task, const v1::Validator& validator,
                             const v1::Step& step, const v1::StepResult& result) {
  v1::Severity severity = v1::SEVERITY_UNSPECIFIED;
  bool needs_person = false;
  if (step.has_judge() && result.has_verdict()) {
    severity = result.verdict().severity();
    needs_person = result.verdict().needs_person();
  } else if (step.has_check() && result.has_command() && result.command().stopped_by().empty()) {
    const bool warns =
        validator.type() == "command" && validator.tooling().on_failure() == v1::SEVERITY_WARN;
    severity = result.command().exit_code() == 0 ? v1::SEVERITY_PASS
               : warns                           ? v1::SEVERITY_WARN
                                                 : v1::SEVERITY_BLOCKER;
  } else if (step.has_integrity() && result.has_integrity()) {
    needs_person = result.integrity().old_tests().exit_code() != 0;
    severity = v1::SEVERITY_PASS;
  }
  if (severity == v1::SEVERITY_UNSPECIFIED) return;
  if (validator.severity_cap() != v1::SEVERITY_UNSPECIFIED)
    severity = std::min(severity, validator.severity_cap());
  if (needs_person) severity = std::max(severity, v1::SEVERITY_WARN);

  const bool before_execution = task.stage() == v1::STAGE_PROPOSAL;
  if (step.has_judge() && severity == v1::SEVERITY_BLOCKER)
    blockers_.insert(BlockerKey(task, validator, before_execution));
  const std::string key = HeardKey(task, validator, before_execution);
  const auto [heard, first] = heard_.emplace(key, severity);
  heard->second = std::min(heard->second, severity);
  if (needs_person && first) for_a_person_.insert(key);
  if (!needs_person) for_a_person_.erase(key);
}

void Promises::Witness(const v1::Task& before, const input::Any& input, const v1::Step* step) {
  if (const auto* finished = std::get_if<input::StepFinished>(&input)) {
    Require(finished_steps_.insert(finished->step_id).second, "7: a step's result counts once");
    const v1::OpenStep* open = FindById(before.open_steps(), finished->step_id);
    Require(open != nullptr, "7: a withdrawn step's result is refused");
    if (const v1::Validator* validator = FindValidator(before, open->validator_id()))
      WitnessResult(before, *validator, *step, finished->result);
  }
  if (const auto* decide = std::get_if<input::Decide>(&input)) {
    Require(decide->etag == before.decision_etag(), "1: a stale approval is refused");
    for (const v1::PendingDecision& question : before.pending_decisions()) {
      if (decide->ruling != v1::RULING_PROCEED) continue;
      approvals_.insert(
          absl::StrCat(before.id(), "|", question.validator_id(), "|",
                       question.commit().empty() ? before.spec() : before.change().commit()));
    }
  }
}

void Promises::CheckRoundPassed(const v1::Task& task, const v1::Rules& rules,
                                v1::Stage stage) const {
  const bool before_execution = stage == v1::STAGE_PROPOSAL;
  int passes = 0;
  int total = 0;
  for (const v1::Validator& validator : rules.validators()) {
    if (stage != v1::STAGE_HANDOFF &&
        validator.phase() != (before_execution ? v1::PHASE_PRE_EXECUTE : v1::PHASE_POST_EXECUTE))
      continue;
    ++total;
    const std::string key = HeardKey(task, validator, before_execution);
    const auto heard = heard_.find(key);
    const bool unasked = LacksCriteria(validator) || (task.mock() && IsJudge(validator));
    Require(unasked || heard != heard_.end(), before_execution
                                                  ? "2: a missing answer is never a pass"
                                                  : "1, 2: only a judged tree lands");
    const v1::Severity severity = LacksCriteria(validator) ? v1::SEVERITY_WARN
                                  : unasked                ? v1::SEVERITY_PASS
                                                           : heard->second;
    Require(severity != v1::SEVERITY_BLOCKER, "3: nothing passes a blocker");
    const bool approved =
        approvals_.contains(absl::StrCat(task.id(), "|", validator.id(), "|",
                                         before_execution ? task.spec() : task.change().commit()));
    Require(approved || !for_a_person_.contains(key),
            "2: what no judge read, or a weakened test, needs a person");
    if (severity == v1::SEVERITY_PASS || approved ||
        (unasked && validator.severity_cap() == v1::SEVERITY_PASS))
      ++passes;
  }
  // On a moved branch the verdicts of both modes are tallied together.
  const bool tallied_alone = !task.has_landing() || !task.has_handoff_rules();
  Require(!tallied_alone || (total == 0 ? !before_execution : IsMet(rules.policy(), passes, total)),
          "1: the policy is met");
}

void Promises::CheckSteps(const Transition& after) {
  const v1::Task& task = after.task;
  size_t coders = 0;
  for (const v1::Step& step : after.steps) {
    const v1::OpenStep* open = FindById(task.open_steps(), step.id());
    Require(open != nullptr, "7: a step that is started is awaited");
    if (step.has_judge()) {
      Require(!task.mock(), "a dry run asks no model");
      Require(!blockers_.contains(
                  BlockerKey(task, step.judge().validator(), step.judge().commit().empty())),
              "3: nobody rolls the dice again");
      Require(step.judge().commit().empty() ||
                  (task.change().protected_paths().empty() && task.change().violations().empty()),
              "6: no judge sees a change that breaks a constraint");
    }
    if (step.has_check())
      Require(step.check().command() == "from the base", "4: the test command is the base's");
    if (!step.has_code()) continue;
    CheckRoundPassed(task, task.rules(), v1::STAGE_PROPOSAL);
    Require(coders < after.spent_tokens.size() && after.spent_tokens[coders].step_id == step.id() &&
                after.spent_tokens[coders].token_id == step.code().token_id() &&
                tokens_.insert(step.code().token_id()).second,
            "each coder spends a token of its own");
    ++coders;
  }
  Require(coders == after.spent_tokens.size(), "tokens are spent only on coders");
  const bool awaits = std::ranges::any_of(task.open_steps(), [](const v1::OpenStep& step) {
    return step.kind() <= v1::STEP_KIND_REWRITE;
  });
  const bool in_lane =
      task.state() == v1::TASK_STATE_QUEUED || task.state() == v1::TASK_STATE_DELIVERING;
  Require(awaits == (!IsAtRest(task) && !in_lane),
          "7: a task is never stuck, and one at rest has no work out");
}

void Promises::CheckRecord(const v1::Task& before, const Transition& after) {
  const v1::Task& task = after.task;
  const bool moved = task.state() != before.state() || task.jobs_size() != before.jobs_size();
  const bool halted =
      task.state() == v1::TASK_STATE_HALTED || task.state() == v1::TASK_STATE_ESCALATED;
  const bool rewrite_failed = before.state() == v1::TASK_STATE_REWRITING;
  Require(!moved || rewrite_failed || !after.events.empty(),
          "5: every change of state is recorded");
  Require(CountEvents(after, "halt") == (moved && halted ? 1 : 0),
          "5: every halt is recorded once");
  Require(CountEvents(after, "token_consumed") == std::ssize(after.spent_tokens),
          "5: every token is recorded");
  Require(CountEvents(after, "decision_record_issued") ==
              task.decisions_size() - before.decisions_size(),
          "5: every decision is recorded");
  Require(
      CountEvents(after, "task_merged") == (moved && task.state() == v1::TASK_STATE_LANDED ? 1 : 0),
      "5: every landing is recorded");
  Require(CountEvents(after, "task_merged") == 0 || landed_tasks_.insert(task.id()).second,
          "7: nothing lands twice");
  for (const AuditEvent& event : after.events)
    Require(event.data["task_ref"] == task.id(), "5: events name their task");
  Require(task.jobs().rbegin()->has_end_time() == IsAtRest(task),
          "a job ends when its task comes to rest");
}

void Promises::Check(const v1::Task& before, const input::Any& input, const v1::Step* step,
                     const Transition& after) {
  const v1::Task& task = after.task;
  Witness(before, input, step);
  CheckSteps(after);
  CheckRecord(before, after);
  Require(before.id().empty() || std::holds_alternative<input::Retry>(input) ||
              before.rules().validators_size() == task.rules().validators_size(),
          "4: a task keeps the rules that it was submitted under");
  const bool fixes = CountEvents(after, "subtask_spawned") > 0;
  Require(!fixes || task.fix_depth() <= task.rules().execution().max_recovery_depth(),
          "fix attempts are bounded");
  Require(!fixes || std::ranges::none_of(task.review().verdicts(), &v1::Verdict::error),
          "2: an error starts no fix");

  Require(!task.has_imported() || after.spent_tokens.empty(),
          "no coder touches an imported change");

  // What passes now must not be what a judge has blocked, for this task or any other.
  const bool completes = CountEvents(after, "task_complete") > 0;
  for (const v1::Validator& validator : task.rules().validators()) {
    const bool before_execution = validator.phase() == v1::PHASE_PRE_EXECUTE;
    const bool passes = before_execution ? !after.spent_tokens.empty() && !fixes : completes;
    Require(!passes || task.mock() ||
                !blockers_.contains(BlockerKey(task, validator, before_execution)),
            "3: a blocker stands");
  }
  if (task.state() != v1::TASK_STATE_DELIVERING && task.state() != v1::TASK_STATE_LANDED) return;
  Require(!task.mock(), "1: a dry run never lands");
  Require(!task.has_inquiry(), "1: an inquiry never lands");
  if (task.has_imported()) CheckRoundPassed(task, task.rules(), v1::STAGE_PROPOSAL);
  Require(task.lane().behind().empty(), "1: nothing is offered from behind the front");
  Require(CurrentChange(task).violations().empty() && CurrentChange(task).protected_paths().empty(),
          "1: constraints hold of what lands");
  CheckRoundPassed(task, task.rules(), v1::STAGE_CHANGE);
  if (task.has_handoff_rules()) CheckRoundPassed(task, task.handoff_rules(), v1::STAGE_HANDOFF);
}

}  // namespace snodo::test
