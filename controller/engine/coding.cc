#include "controller/engine/coding.h"

#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"
#include "common/task/task.h"
#include "controller/engine/recovery.h"
#include "controller/engine/rounds.h"
#include "controller/engine/token.h"
#include "controller/engine/verdicts.h"

namespace snodo {
namespace {

constexpr int kMaxReportedFiles = 200;
constexpr size_t kSubjectBytes = 72;
// The source of the finding for a change that holds a credential.
constexpr const char* kLeak = "known_credentials";

absl::StatusOr<std::string> IssueAndCheckToken(Draft& draft) {
  ABSL_ASSIGN_OR_RETURN(const ValidationToken token, IssueAndRecordToken(draft));
  return CheckToken(draft.context().signer, token.jwt, draft.task().id(), draft.context().now);
}

void DescribeWork(const v1::Task& task, v1::CodeWork& work) {
  const v1::Rules& rules = task.rules();
  work.set_kind(task.settings().coder_kind());
  work.set_command(rules.mode().coder_config().command());
  if (task.settings().has_external_coder())
    *work.mutable_external() = task.settings().external_coder();
  work.set_timeout_seconds(task.settings().coder_timeout_seconds());
  work.set_spec(BriefOf(task));
  work.set_rewritten_spec(task.rewrite().authored());
  work.set_start_commit(EarlierWork(task).empty() ? task.base().commit() : EarlierWork(task));
  *work.mutable_protected_paths() = rules.protected_paths();
  for (const v1::Constraint& constraint : rules.constraints()) {
    work.mutable_scope_paths()->MergeFrom(constraint.scope_paths());
  }
  for (const v1::Validator& validator : rules.validators()) {
    if (KindOf(validator) == ValidatorKind::kQuality)
      work.set_test_command(TestCommand(task, validator));
  }
  for (const v1::Attempt& attempt : task.attempts()) {
    if (!attempt.failures().empty() &&
        (!attempt.tree().empty() || attempt.failures(0).validator_id() == kLeak))
      *work.add_earlier_attempts() = attempt;
  }
  if (!EarlierWork(task).empty()) *work.mutable_earlier_report() = task.coder_report();
  *work.mutable_memory() = task.memory();
}

void KeepReport(v1::Task& task, const v1::CoderReport& report) {
  v1::CoderReport& kept = *task.mutable_coder_report();
  kept.set_stop_reason(report.stop_reason());
  kept.set_silent_seconds(report.silent_seconds());
  kept.set_binary(FirstLine(Scrub(task, report.binary()), 300));
  kept.set_version(FirstLine(Scrub(task, report.version()), 100));
  kept.set_output_tail(Scrub(task, report.output_tail()));
  for (auto [from, to] : {std::pair(&report.files_written(), kept.mutable_files_written()),
                          std::pair(&report.files_read(), kept.mutable_files_read())}) {
    for (const std::string& path : *from) {
      std::string clean = Scrub(task, Head(path, 300));
      if (to->size() < kMaxReportedFiles && !std::ranges::contains(*to, clean))
        to->Add(std::move(clean));
    }
  }
}

// Records why the coder was cut short, if it was, and returns the halt that follows if it left
// nothing.
std::pair<v1::HaltCause, std::string> NoteStop(Draft& draft, const v1::CoderReport& report) {
  const v1::RunSettings& settings = draft.task().settings();
  switch (report.stop_reason()) {
    case v1::STOP_REASON_TIMED_OUT:
      if (report.silent_seconds() > 0) {
        draft.Emit("coder_timed_out", {{"silence_timeout_seconds", report.silent_seconds()}});
        return {v1::HALT_CAUSE_ENVIRONMENT_ERROR,
                absl::StrCat("the coder printed nothing for ", report.silent_seconds(),
                             " s (`llm.coder.silence_timeout_seconds`)")};
      }
      draft.Emit("coder_timed_out", {{"timeout_seconds", settings.coder_timeout_seconds()}});
      return {
          v1::HALT_CAUSE_ENVIRONMENT_ERROR,
          absl::StrCat("the coder ran out of time after ", settings.coder_timeout_seconds(), " s")};
    case v1::STOP_REASON_TURN_BUDGET:
      draft.Emit("coder_turn_budget_exhausted",
                 {{"max_tool_turns", settings.coder_model().max_tool_turns()}});
      return {v1::HALT_CAUSE_TURN_BUDGET_EXHAUSTED,
              "the coder used all " + Count(settings.coder_model().max_tool_turns(), "turn")};
    case v1::STOP_REASON_ABANDONED:
      draft.Emit("execution_failed", {{"error", draft.task().coder_report().output_tail()}});
      return {
          v1::HALT_CAUSE_EXECUTION_ERROR,
          "the coder was stopped: " + FirstLine(draft.task().coder_report().output_tail(), 200)};
    default:
      return {v1::HALT_CAUSE_UNSPECIFIED, ""};
  }
}

// The worker has kept the change to itself, so there is none to judge or to continue from.
void BlockLeak(Draft& draft, const v1::CoderRun& run) {
  std::vector<std::string> paths;
  for (const std::string& path : run.credential_paths()) {
    if (paths.size() < kMaxReportedFiles) paths.push_back(Scrub(draft.task(), Head(path, 300)));
  }
  draft.Emit("credential_blocked", {{"paths", JsonArray(paths)}});
  const std::string finding =
      absl::StrCat("the change holds a credential, in ", ListPaths(paths), "; it was discarded");
  draft.NoteFailure(kLeak, finding);
  draft.Halt(v1::HALT_CAUSE_BLOCKED, finding);
}

}  // namespace

void DispatchCoder(Draft& draft) {
  v1::Task& task = draft.task();
  task.set_state(v1::TASK_STATE_CODING);
  const absl::StatusOr<std::string> token_id = IssueAndCheckToken(draft);
  if (!token_id.ok()) {
    const std::string problem(token_id.status().message());
    draft.Emit(absl::IsDeadlineExceeded(token_id.status()) ? "token_expired" : "token_invalid",
               {{"reason", problem}});
    return draft.Halt(v1::HALT_CAUSE_INTERNAL_ERROR, problem);
  }
  v1::Step& step = draft.StartStep(v1::STEP_KIND_CODE);
  v1::CodeWork& work = *step.mutable_code();
  DescribeWork(task, work);
  GiveModel(task.settings().coder_model(), step, *work.mutable_model());
  step.mutable_providers()->MergeFrom(work.external().sign_in_variables());
  *work.mutable_workspace() = draft.Workspace();
  *work.mutable_commit_template() = CommitFor(task, task.base().commit(), draft.context().now);
  work.set_token_id(*token_id);
  draft.next().spent_tokens.push_back({*token_id, step.id()});
  draft.Emit("token_consumed", {{"token_id", *token_id}, {"step_id", step.id()}});
  task.set_coder_dispatches(task.coder_dispatches() + 1);
  draft.Say("Coding with ", work.model().endpoints().empty() || work.has_external()
                                ? task.settings().coder_name()
                                : work.model().endpoints(0).name());
}

void OnCoderFinished(Draft& draft, const input::StepFinished& finished) {
  v1::Task& task = draft.task();
  const v1::StepResult& result = finished.result;
  const v1::RunSettings& settings = task.settings();
  const int file_count = finished.change ? finished.change->files_size() : 0;
  draft.Emit("dispatch",
             {{"mode", task.rules().mode().id()},
              {"coder", settings.coder_name()},
              {"coder_model", TextOrNull(CoderModelName(settings))},
              {"judging_model", TextOrNull(task.mock() ? "mock" : settings.judging_model())},
              {"artifacts_count", file_count}});
  task.clear_review();
  if (result.has_fault()) return HaltOnFault(draft, result.fault());
  if (!result.has_coder() ||
      (finished.change && finished.change->parent() != task.base().commit())) {
    return draft.Halt(v1::HALT_CAUSE_INTERNAL_ERROR,
                      "the worker's answer does not fit the coder's step");
  }
  const v1::CoderReport& report = result.coder().report();
  KeepReport(task, report);
  const auto [cause, why_stopped] = NoteStop(draft, report);
  const std::string earlier_tree = task.change().tree();
  task.clear_change();
  task.clear_resume_commit();
  task.clear_offered();
  task.clear_tested_trees();

  if (!result.coder().credential_paths().empty()) return BlockLeak(draft, result.coder());
  if (file_count == 0) {
    if (cause != v1::HALT_CAUSE_UNSPECIFIED) return draft.Halt(cause, why_stopped);
    const bool claims = !report.files_written().empty();
    draft.Emit(claims ? "head_not_moved" : "no_file_operations");
    if (!claims) return draft.Halt(v1::HALT_CAUSE_NO_FILE_OPERATIONS, "the coder changed no file");
    return draft.Halt(
        v1::HALT_CAUSE_HEAD_NOT_MOVED,
        absl::StrCat("the coder wrote ", ListPaths(task.coder_report().files_written()),
                     ", but there is nothing to commit"));
  }
  if (finished.change->tree() == earlier_tree)
    draft.Emit("work_already_present", {{"commit", finished.change->commit()}});
  if (!why_stopped.empty())
    draft.Announce(v1::SEVERITY_WARN, "  " + why_stopped + "; its work so far is judged");
  TakeChange(draft, *finished.change);
  if (!HaltIfBlockedBefore(draft)) StartRound(draft, v1::STAGE_CHANGE);
}

void TakeChange(Draft& draft, const v1::Change& change) {
  *draft.task().mutable_change() = change;
  draft.attempt().set_tree(change.tree());
  draft.attempt().set_commit(change.commit());
  draft.Say("  changed ", Count(change.files_size(), "file"), " (+", change.insertions(), " -",
            change.deletions(), ")");
}

v1::CommitTemplate CommitFor(const v1::Task& task, const std::string& parent, absl::Time time) {
  const std::string spec = Printable(Scrub(task, task.spec()));
  const std::string subject = FirstLine(spec, kSubjectBytes);
  v1::CommitTemplate commit;
  commit.set_parent(parent);
  *commit.mutable_author() = task.author();
  commit.set_time(absl::ToUnixSeconds(time));
  commit.set_message(absl::StrCat(task.mock() ? "[mock] " : "", subject,
                                  subject == spec ? "" : "\n\n" + spec,
                                  "\n\nSnodo-Task: ", task.id(), "\n"));
  for (const v1::Bundle::Part& part : task.bundle().parts())
    absl::StrAppend(commit.mutable_message(), "Snodo-Task: ", part.task_id(), "\n");
  for (const v1::Author& other : task.imported().source().authors()) {
    if (other.email() == task.author().email()) continue;
    absl::StrAppend(commit.mutable_message(), "Co-authored-by: ", Printable(other.name()), " <",
                    Printable(other.email()), ">\n");
  }
  return commit;
}

}  // namespace snodo
