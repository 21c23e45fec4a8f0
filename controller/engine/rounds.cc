#include "controller/engine/rounds.h"

#include "common/base/text.h"
#include "common/protocol/policy.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"
#include "common/task/payload.h"
#include "common/task/task.h"
#include "controller/engine/coding.h"
#include "controller/engine/constraints.h"
#include "controller/engine/decisions.h"
#include "controller/engine/delivery.h"
#include "controller/engine/import.h"
#include "controller/engine/inquiry.h"
#include "controller/engine/lane.h"
#include "controller/engine/recovery.h"
#include "controller/engine/verdicts.h"

namespace snodo {
namespace {

constexpr int kTestedTreesKept = 8;

using Validators = std::vector<const v1::Validator*>;

std::string_view PhaseWord(v1::Stage stage) {
  if (stage == v1::STAGE_PROPOSAL) return "pre_execute";
  return stage == v1::STAGE_HANDOFF ? "mode_transition" : "post_execute";
}

// Null if the round has no place for that validator.
template <typename Round>
auto* FindVerdict(Round& verdicts, std::string_view validator_id) {
  const auto found = std::ranges::find(verdicts, validator_id, &v1::Verdict::validator_id);
  return found == verdicts.end() ? nullptr : &*found;
}

bool IsAwaited(const v1::Verdict& verdict) {
  return verdict.severity() == v1::SEVERITY_UNSPECIFIED;
}

// What the validator said of the change before it was re-applied.
const v1::Verdict* EarlierVerdict(const v1::Task& task, const v1::Validator& validator) {
  const v1::Verdict* verdict = FindVerdict(task.handoff().verdicts(), validator.id());
  return verdict != nullptr ? verdict : FindVerdict(task.review().verdicts(), validator.id());
}

void Record(Draft& draft, const v1::Validator& validator, v1::Verdict uncapped) {
  v1::Verdict& verdict = *FindVerdict(*draft.round().mutable_verdicts(), validator.id());
  verdict = ApplyCap(validator, std::move(uncapped));
  verdict.set_validator_id(validator.id());
  if (verdict.severity_original() != v1::SEVERITY_UNSPECIFIED) {
    draft.Emit("severity_cap_applied", {{"validator_id", validator.id()},
                                        {"original", Word(verdict.severity_original())},
                                        {"capped", Word(verdict.severity())}});
  }
  if (draft.task().stage() == v1::STAGE_RETEST && verdict.severity() == v1::SEVERITY_WARN) {
    const v1::Verdict* earlier = EarlierVerdict(draft.task(), validator);
    verdict.set_authorized(earlier != nullptr && earlier->authorized());
  }
  const bool brief = verdict.severity() == v1::SEVERITY_PASS;
  draft.Announce(
      verdict.severity(),
      absl::StrCat("  ", verdict.error() ? "error" : Word(verdict.severity()), " ", validator.id(),
                   verdict.reused() ? " (reused)" : "", ": ",
                   brief ? FirstLine(verdict.justification(), 120) : verdict.justification()));
}

// Fills in the verdicts that stand from earlier, so that nobody is asked again.
void RecallVerdict(Draft& draft, const v1::Validator& validator) {
  const v1::Task& task = draft.task();
  v1::Verdict& verdict = *FindVerdict(*draft.round().mutable_verdicts(), validator.id());

  if (const v1::Verdict* earlier = EarlierVerdict(task, validator);
      task.stage() == v1::STAGE_RETEST && IsJudge(validator) && earlier != nullptr) {
    verdict = *earlier;
    verdict.set_reused(true);
  } else if (std::optional<v1::Verdict> blocker = StandingBlocker(draft, validator)) {
    Record(draft, validator, *std::move(blocker));
  } else if (std::optional<v1::Verdict> warn = AuthorizedWarn(draft, validator.id())) {
    Record(draft, validator, *std::move(warn));
  } else if (const v1::Verdict* shared = FindVerdict(task.plan().wave_verdicts(), validator.id());
             shared != nullptr && task.stage() == v1::STAGE_PROPOSAL) {
    Record(draft, validator, *shared);
    verdict.set_reused(true);
  }
}

bool IsOut(const v1::Task& task, std::string_view validator_id) {
  return std::ranges::find(task.open_steps(), validator_id, &v1::OpenStep::validator_id) !=
         task.open_steps().end();
}

// Asks whoever can be asked now, and concludes once nobody is left. `acceptance` goes last,
// because it reads the others' verdicts.
void ContinueRound(Draft& draft) {
  Verdicts& verdicts = *draft.round().mutable_verdicts();
  const Validators validators = ValidatorsOf(draft.task());
  for (const bool acceptance : {false, true}) {
    const bool halting =
        std::ranges::count(verdicts, v1::SEVERITY_BLOCKER, &v1::Verdict::severity) > 0;
    bool waiting = false;
    for (const v1::Validator* validator : validators) {
      const v1::Verdict* verdict = FindVerdict(verdicts, validator->id());
      if ((KindOf(*validator) == ValidatorKind::kAcceptance) != acceptance || !IsAwaited(*verdict))
        continue;
      if (!halting && !IsOut(draft.task(), validator->id())) {
        if (std::optional<v1::Verdict> known = AskValidator(draft, *validator))
          Record(draft, *validator, *std::move(known));
      }
      waiting |= IsOut(draft.task(), validator->id());
    }
    if (waiting) return;
  }
  // Those left unasked could not have changed a halt.
  verdicts.erase(std::remove_if(verdicts.begin(), verdicts.end(), IsAwaited), verdicts.end());
  ConcludeRound(draft);
}

void NoteInAttempt(Draft& draft) {
  v1::Attempt& attempt = draft.attempt();
  attempt.clear_failures();
  attempt.clear_passed_validators();
  for (const v1::Verdict& verdict : draft.round().verdicts()) {
    if (verdict.severity() == v1::SEVERITY_PASS || verdict.authorized()) {
      attempt.add_passed_validators(verdict.validator_id());
    } else if (!verdict.error() && !Proceeds(draft.round().tally())) {
      *attempt.add_failures() = verdict;
    }
  }
}

// The round that this tree has already had, if any.
const v1::Round* FindTested(const v1::Task& task) {
  const std::string& tree = CurrentChange(task).tree();
  const auto found = std::ranges::find(task.tested_trees(), tree, &v1::TestedTree::tree);
  if (found != task.tested_trees().end()) return &found->round();
  return task.has_landing() && tree == task.change().tree() && !task.has_handoff_rules()
             ? &task.review()
             : nullptr;
}

void KeepTested(v1::Task& task) {
  if (FindTested(task) != nullptr ||
      std::ranges::any_of(task.retest().verdicts(), &v1::Verdict::error))
    return;
  if (task.tested_trees_size() >= kTestedTreesKept)
    task.mutable_tested_trees()->DeleteSubrange(0, 1);
  v1::TestedTree& tested = *task.add_tested_trees();
  tested.set_tree(task.landing().tree());
  *tested.mutable_round() = task.retest();
}

std::optional<v1::HaltCause> TryToFix(Draft& draft) {
  if (draft.task().has_imported()) return v1::HALT_CAUSE_BLOCKED;
  if (draft.task().stage() == v1::STAGE_CHANGE) return StartFix(draft);
  return draft.task().stage() == v1::STAGE_RETEST ? StartFixOnNewTip(draft)
                                                  : v1::HALT_CAUSE_BLOCKED;
}

void OnRoundPassed(Draft& draft) {
  if (draft.task().has_inquiry()) return FinishInquiry(draft);
  switch (draft.task().stage()) {
    case v1::STAGE_PROPOSAL:
      return draft.task().has_imported() ? JudgeImport(draft) : DispatchCoder(draft);
    case v1::STAGE_RETEST:
      return OnRetestPassed(draft);
    default:
      return OnChangePassed(draft);
  }
}

}  // namespace

Validators ValidatorsOf(const v1::Task& task) {
  const v1::Stage stage = task.stage();
  Validators validators;
  if (stage == v1::STAGE_HANDOFF || stage == v1::STAGE_RETEST) {
    for (const v1::Validator& validator : task.handoff_rules().validators())
      validators.push_back(&validator);
  }
  const v1::Phase phase =
      stage == v1::STAGE_PROPOSAL ? v1::PHASE_PRE_EXECUTE : v1::PHASE_POST_EXECUTE;
  for (const v1::Validator& validator : task.rules().validators()) {
    const bool listed = stage == v1::STAGE_RETEST &&
                        FindById(task.handoff_rules().validators(), validator.id()) != nullptr;
    if (task.has_inquiry() ? IsAsked(task.inquiry(), validator)
                           : stage != v1::STAGE_HANDOFF && validator.phase() == phase && !listed)
      validators.push_back(&validator);
  }
  return validators;
}

void StartRound(Draft& draft, v1::Stage stage) {
  v1::Task& task = draft.task();
  task.set_state(v1::TASK_STATE_JUDGING);
  task.set_stage(stage);
  draft.round().Clear();
  if (!EnforceConstraints(draft, PhaseWord(stage))) return;

  const Validators validators = ValidatorsOf(task);
  if (validators.empty() && stage == v1::STAGE_PROPOSAL) {
    draft.Emit("wf3_runtime_violation", {{"mode", task.rules().mode().id()}});
    return draft.Halt(v1::HALT_CAUSE_WF3, absl::StrCat("the mode `", task.rules().mode().id(),
                                                       "` has no `pre_execute` validator"));
  }
  if (validators.empty()) {
    draft.Emit("post_validate_bypassed",
               {{"mode", CurrentRules(task).mode().id()}, {"phase", PhaseWord(stage)}});
    return OnRoundPassed(draft);
  }
  if (const v1::Round* tested =
          stage == v1::STAGE_RETEST || task.has_bundle() ? FindTested(task) : nullptr) {
    draft.round() = *tested;
    for (v1::Verdict& verdict : *draft.round().mutable_verdicts()) verdict.set_reused(true);
    draft.Say("  this tree has been checked already");
    return ConcludeRound(draft);
  }
  for (const v1::Validator* validator : validators)
    draft.round().add_verdicts()->set_validator_id(validator->id());
  if (stage != v1::STAGE_RETEST) {
    draft.Say("Judging the ", stage == v1::STAGE_PROPOSAL ? "proposal" : "change", ": ",
              absl::StrJoin(validators, ", ", [](std::string* out, const v1::Validator* v) {
                out->append(v->id());
              }));
  }
  for (const v1::Validator* validator : validators) RecallVerdict(draft, *validator);
  ContinueRound(draft);
}

void OnValidatorFinished(Draft& draft, const std::string& validator_id,
                         const v1::StepResult& result) {
  if (result.has_fault() && result.fault().kind() != v1::FAULT_KIND_MODEL) {
    if (!SetAsideIfSpeculative(draft, "a check could not run: " + result.fault().message()))
      HaltOnFault(draft, result.fault());
    return;
  }
  const Validators validators = ValidatorsOf(draft.task());
  const v1::Validator& validator =
      **std::ranges::find(validators, validator_id, &v1::Validator::id);
  Record(draft, validator, ReadVerdict(draft, validator, result));
  ContinueRound(draft);
}

void ConcludeRound(Draft& draft) {
  const v1::Task& task = draft.task();
  v1::Round& round = draft.round();
  // A twin of this task may have been blocked since the round began.
  for (const v1::Validator* validator : ValidatorsOf(task)) {
    const v1::Verdict* verdict = FindVerdict(round.verdicts(), validator->id());
    if (verdict == nullptr || verdict->severity() == v1::SEVERITY_BLOCKER) continue;
    if (auto blocker = StandingBlocker(draft, *validator))
      Record(draft, *validator, *std::move(blocker));
  }
  const v1::Rules& rules = CurrentRules(task);
  *round.mutable_tally() =
      TallyVerdicts(rules.policy(), rules.quorum_threshold(), round.verdicts());
  const v1::TallyAction action = round.tally().action();
  draft.Emit(
      "validate",
      {{"phase", PhaseWord(task.stage())},
       {"commit", task.stage() == v1::STAGE_PROPOSAL ? Json() : Json(CurrentChange(task).commit())},
       {"validators_invoked",
        JsonArray(round.verdicts(), [](const v1::Verdict& v) { return v.validator_id(); })},
       {"results", VerdictsJson(round)},
       {"outcome", Proceeds(round.tally())           ? "passed"
                   : action == v1::TALLY_ACTION_HALT ? "blocked"
                                                     : "escalated"},
       {"policy_decision", TallyJson(round)}});
  if (task.stage() == v1::STAGE_RETEST) KeepTested(draft.task());
  if (!Proceeds(round.tally()) && SetAsideIfSpeculative(draft, DescribeFailures(task))) return;
  NoteInAttempt(draft);

  if (Proceeds(round.tally())) return OnRoundPassed(draft);
  if (std::ranges::any_of(round.verdicts(), &v1::Verdict::error)) {
    return draft.Halt(v1::HALT_CAUSE_VALIDATOR_ERROR, DescribeFailures(task));
  }
  if (IsValidation(task) && action == v1::TALLY_ACTION_ESCALATE)
    return Escalate(draft, PhaseWord(task.stage()));
  if (task.has_inquiry()) {
    return draft.Halt(
        action == v1::TALLY_ACTION_ESCALATE ? v1::HALT_CAUSE_ESCALATED : v1::HALT_CAUSE_BLOCKED,
        DescribeFailures(task));
  }
  if (task.stage() == v1::STAGE_PROPOSAL && StartRewrite(draft)) return;
  const std::optional<v1::HaltCause> cause = TryToFix(draft);
  if (!cause) return;
  if (action == v1::TALLY_ACTION_ESCALATE) return Escalate(draft, PhaseWord(task.stage()));
  draft.Halt(
      *cause,
      absl::StrCat(task.stage() == v1::STAGE_RETEST ? "combined with its branch's new tip, " : "",
                   DescribeFailures(task)));
}

void HaltOnFault(Draft& draft, const v1::Fault& fault) {
  std::string message = Scrub(draft.task(), fault.message());
  if (fault.kind() == v1::FAULT_KIND_BUDGET) {
    draft.Emit("budget_exhausted", {{"error", message}});
    return draft.Halt(v1::HALT_CAUSE_BUDGET_EXHAUSTED, std::move(message));
  }
  const bool preparation = fault.kind() == v1::FAULT_KIND_PREPARATION;
  const bool missing = fault.kind() == v1::FAULT_KIND_CODER_MISSING;
  draft.Emit(preparation ? "environment_prep_failed"
             : missing   ? "coder_unavailable"
                         : "execution_failed",
             {{"error", message}});
  if (preparation && draft.task().stage() == v1::STAGE_CHANGE &&
      draft.task().state() == v1::TASK_STATE_JUDGING) {
    // The change may be the cause, so the coder of a retry is told.
    draft.NoteFailure("preparation", message);
  }
  const bool environment = preparation || missing || fault.kind() == v1::FAULT_KIND_ENVIRONMENT;
  draft.Halt(environment                            ? v1::HALT_CAUSE_ENVIRONMENT_ERROR
             : fault.kind() == v1::FAULT_KIND_MODEL ? v1::HALT_CAUSE_EXECUTION_ERROR
                                                    : v1::HALT_CAUSE_INTERNAL_ERROR,
             std::move(message));
}

std::string DescribeFailures(const v1::Task& task) {
  const Verdicts& verdicts = CurrentRound(task).verdicts();
  const auto rank = [](const v1::Verdict& verdict) {
    return verdict.error()                              ? 3
           : verdict.severity() == v1::SEVERITY_BLOCKER ? 2
           : IsOpenWarn(verdict)                        ? 1
                                                        : 0;
  };
  int worst = 1;
  for (const v1::Verdict& verdict : verdicts) worst = std::max(worst, rank(verdict));
  std::string text;
  for (const v1::Verdict& verdict : verdicts) {
    if (rank(verdict) != worst) continue;
    absl::StrAppend(&text, text.empty() ? "" : "; ", verdict.validator_id(), ": ",
                    FirstLine(verdict.justification(), 300));
  }
  return text;
}

}  // namespace snodo
