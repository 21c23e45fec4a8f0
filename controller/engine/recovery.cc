#include "controller/engine/recovery.h"

#include <re2/re2.h>

#include <set>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/protocol/policy.h"
#include "common/protocol/rules.h"
#include "common/protocol/secrets.h"
#include "common/protocol/words.h"
#include "common/task/task.h"
#include "controller/engine/coding.h"
#include "controller/engine/rounds.h"

namespace snodo {
namespace {

constexpr int kMaxIterations = 50;
constexpr int kMaxRewrites = 2;

const v1::Validator& ValidatorOf(const v1::Task& task, const v1::Verdict& verdict) {
  return *FindById(task.rules().validators(), verdict.validator_id());
}

bool IsFixable(const v1::Task& task) {
  const bool blocked = CurrentRound(task).tally().action() == v1::TALLY_ACTION_HALT;
  bool any = false;
  for (const v1::Verdict& verdict : CurrentRound(task).verdicts()) {
    const v1::Validator& validator = ValidatorOf(task, verdict);
    if (verdict.severity() == v1::SEVERITY_BLOCKER) {
      const bool advisory = validator.severity_cap() != v1::SEVERITY_UNSPECIFIED &&
                            !verdict.has_tool_access_missing();
      if (IsJudge(validator) && !advisory) return false;
      any = true;
    } else if (IsOpenWarn(verdict) && !blocked) {
      if (verdict.needs_person()) return false;
      any |= !LacksCriteria(validator);
    }
  }
  return any;
}

std::multiset<std::string> Fingerprint(const v1::Attempt& attempt) {
  // Test runners print how long they took, which is never the same twice.
  static const RE2 kTiming(
      R"(\d+(\.\d+)? ?(ms|s|sec|seconds)\b|duration_ms:? [\d.]+|0x[0-9a-f]{6,})");
  std::multiset<std::string> failures;
  for (const v1::Verdict& failure : attempt.failures()) {
    std::string text = failure.justification();
    RE2::GlobalReplace(&text, kTiming, "#");
    failures.insert(
        absl::StrCat(failure.validator_id(), "\n", Word(failure.severity()), "\n", text));
  }
  return failures;
}

// Files that the spec names and the change has removed.
std::vector<std::string> StaleCitations(const v1::Task& task) {
  static const RE2 kPathLike(R"(([\w./-]*\w))");
  std::set<std::string_view> words;
  std::string_view rest = task.spec();
  for (std::string_view word; RE2::FindAndConsume(&rest, kPathLike, &word);) words.insert(word);
  std::vector<std::string> paths;
  for (const v1::ChangedFile& file : task.change().files()) {
    if (file.status() == v1::FILE_STATUS_DELETED && words.contains(file.path()))
      paths.push_back(file.path());
  }
  return paths;
}

bool HasFixesLeft(const v1::Task& task) {
  const v1::Execution& bounds = task.rules().execution();
  return task.fix_depth() < bounds.max_recovery_depth() &&
         task.fix_count() < bounds.max_total_fix_attempts();
}

// Work that another mode has taken over is no longer the coder's to change.
bool CanFixInLane(const v1::Task& task) {
  return task.has_keys() && !task.has_handoff_rules() && !task.has_imported() && HasFixesLeft(task);
}

// `work` is what the coder continues from, and may be empty.
void MoveBase(v1::Task& task, const std::string& tip, const v1::Change& work) {
  task.mutable_base()->set_commit(tip);
  task.mutable_base()->set_detected_test_command(work.detected_test_command());
  task.set_resume_commit(work.files().empty() ? "" : work.commit());
  task.set_stage(v1::STAGE_CHANGE);
  task.clear_change();
  task.clear_landing();
  task.clear_retest();
}

void SendBackToCoder(Draft& draft, bool blocked) {
  v1::Task& task = draft.task();
  if (!CountIteration(draft)) return;
  draft.attempt().set_outcome(blocked ? v1::ATTEMPT_OUTCOME_BLOCKED : v1::ATTEMPT_OUTCOME_WARNED);
  task.set_fix_depth(task.fix_depth() + 1);
  task.set_fix_count(task.fix_count() + 1);
  draft.Emit("subtask_spawned", {{"parent_ref", task.id()},
                                 {"depth", task.fix_depth()},
                                 {"base_sha", task.base().commit()},
                                 {"triggering_validator_ids",
                                  JsonArray(draft.attempt().failures(), [](const v1::Verdict& v) {
                                    return v.validator_id();
                                  })}});
  draft.Say("Fix attempt ", task.fix_depth(), " of at most ",
            task.rules().execution().max_recovery_depth());
  draft.OpenAttempt();
  DispatchCoder(draft);
}

// Why no further fix is to be tried, if so.
std::optional<v1::HaltCause> ReasonToStop(Draft& draft) {
  const v1::Task& task = draft.task();
  if (!HasFixesLeft(task)) {
    draft.Emit("recovery_exhausted", {{"depth", task.fix_depth()}});
    draft.Say("No fix attempts are left");
    return v1::HALT_CAUSE_RECOVERY_EXHAUSTED;
  }
  if (const std::vector<std::string> stale = StaleCitations(task); !stale.empty()) {
    draft.Emit("spec_premise_stale", {{"paths", JsonArray(stale)}});
    draft.Say("No fix is tried, because the spec names ", ListPaths(stale),
              ", which the change removes");
    return v1::HALT_CAUSE_BLOCKED;
  }
  if (task.fix_depth() == 0) return std::nullopt;
  const v1::Attempt& previous = task.attempts(task.attempts_size() - 2);
  if (previous.tree() != draft.attempt().tree() &&
      Fingerprint(previous) != Fingerprint(draft.attempt()))
    return std::nullopt;
  draft.Emit("recovery_stalled", {{"depth", task.fix_depth()}});
  draft.Say("The fix failed in the same way as the attempt before it");
  return v1::HALT_CAUSE_RECOVERY_STALLED;
}

}  // namespace

bool CountIteration(Draft& draft) {
  if (draft.task().iteration() >= kMaxIterations) {
    draft.Halt(v1::HALT_CAUSE_MAX_ITERATIONS,
               absl::StrCat("the task has been through the gate ", kMaxIterations, " times"));
    return false;
  }
  draft.task().set_iteration(draft.task().iteration() + 1);
  return true;
}

bool StartRewrite(Draft& draft) {
  v1::Task& task = draft.task();
  if (task.proposal().tally().action() != v1::TALLY_ACTION_ESCALATE ||
      task.rewrite().attempt() >= kMaxRewrites || !task.settings().has_classifier_model()) {
    return false;
  }
  v1::RewriteWork work;
  for (const v1::Verdict& verdict : task.proposal().verdicts()) {
    const v1::Validator& validator = ValidatorOf(task, verdict);
    // What was said of a whole wave would be said of the rewritten spec too.
    const bool shared = std::ranges::count(task.plan().wave_verdicts(), validator.id(),
                                           &v1::Verdict::validator_id) > 0;
    if (IsOpenWarn(verdict) && validator.judges_spec() && !LacksCriteria(validator) && !shared)
      *work.add_warnings() = verdict;
  }
  if (work.warnings().empty()) return false;

  v1::SpecRewrite& rewrite = *task.mutable_rewrite();
  rewrite.set_attempt(rewrite.attempt() + 1);
  rewrite.clear_triggered_by();
  for (const v1::Verdict& warning : work.warnings())
    rewrite.add_triggered_by(warning.validator_id());
  work.set_spec(JudgedSpec(task));
  v1::Step& step = draft.StartStep(v1::STEP_KIND_REWRITE);
  GiveModel(task.settings().classifier_model(), step, *work.mutable_model());
  *step.mutable_rewrite() = std::move(work);
  task.set_state(v1::TASK_STATE_REWRITING);
  draft.Say("Rewriting the spec to meet those warnings");
  return true;
}

void OnRewriteFinished(Draft& draft, const v1::StepResult& result) {
  v1::Task& task = draft.task();
  const std::string text =
      SecretScanner(task.rules()).Mask(CleanText(ToUtf8(result.rewritten_spec())));
  if (text.empty() || text.size() > limits::kSpecBytes) {
    draft.Say("  the rewrite failed, so the spec stays as it was");
  } else {
    draft.Emit("spec_authored", {{"attempt", task.rewrite().attempt()},
                                 {"triggered_by", JsonArray(task.rewrite().triggered_by())},
                                 {"critique", DescribeFailures(task)},
                                 {"authored", text}});
    task.mutable_rewrite()->set_authored(text);
  }
  if (CountIteration(draft)) StartRound(draft, v1::STAGE_PROPOSAL);
}

bool HaltIfBlockedBefore(Draft& draft) {
  v1::Task& task = draft.task();
  for (int back = 1; back <= task.fix_depth(); ++back) {
    const v1::Attempt& earlier = task.attempts(task.attempts_size() - 1 - back);
    if (earlier.outcome() != v1::ATTEMPT_OUTCOME_BLOCKED || earlier.tree() != task.change().tree())
      continue;
    task.set_state(v1::TASK_STATE_JUDGING);
    *draft.round().mutable_verdicts() = *draft.attempt().mutable_failures() = earlier.failures();
    draft.Emit("recovery_stalled", {{"depth", task.fix_depth()}});
    draft.Say("The fix is the same as attempt ", earlier.number(), ", which was blocked");
    draft.Halt(v1::HALT_CAUSE_RECOVERY_STALLED, DescribeFailures(task));
    return true;
  }
  return false;
}

std::optional<v1::HaltCause> StartFix(Draft& draft) {
  v1::Task& task = draft.task();
  if (task.mock() || task.rules().execution().max_recovery_depth() == 0 || !IsFixable(task))
    return v1::HALT_CAUSE_BLOCKED;
  if (const std::optional<v1::HaltCause> cause = ReasonToStop(draft)) return cause;
  SendBackToCoder(draft, task.review().tally().action() == v1::TALLY_ACTION_HALT);
  return std::nullopt;
}

std::optional<v1::HaltCause> StartFixOnNewTip(Draft& draft) {
  v1::Task& task = draft.task();
  if (!CanFixInLane(task) || !IsFixable(task)) return v1::HALT_CAUSE_BLOCKED;
  const bool blocked = task.retest().tally().action() == v1::TALLY_ACTION_HALT;
  v1::Change landing;
  landing.Swap(task.mutable_landing());
  draft.attempt().set_tree(landing.tree());
  MoveBase(task, landing.parent(), landing);
  SendBackToCoder(draft, blocked);
  return std::nullopt;
}

bool StartFixOfConflict(Draft& draft, const input::TipMoved& moved) {
  if (!CanFixInLane(draft.task())) return false;
  const std::string finding = absl::StrCat(
      "the branch has moved, and the work conflicted with it in ",
      ListPaths(moved.conflicting_paths, 50),
      ". Those files are now as the branch has them; make the task's changes to them again");
  draft.Announce(v1::SEVERITY_WARN, "The change conflicts with its branch's new tip in " +
                                        ListPaths(moved.conflicting_paths));
  draft.NoteFailure("merge", finding);
  // What is left is only part of the work, so a coder that leaves it so has not mended anything.
  draft.attempt().set_tree(moved.landing.tree());
  MoveBase(draft.task(), moved.tip, moved.landing);
  SendBackToCoder(draft, /*blocked=*/true);
  return true;
}

}  // namespace snodo
