#include "controller/engine/draft.h"

#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/protocol/secrets.h"
#include "common/protocol/words.h"
#include "common/task/task.h"
#include "controller/engine/budget.h"
#include "controller/engine/hints.h"
#include "controller/engine/test_run.h"

namespace snodo {
namespace {

// Older attempts keep only their outcome.
constexpr int kAttemptsInFull = 20;

v1::JobStatus JobStatusOf(const v1::Task& task) {
  switch (task.state()) {
    case v1::TASK_STATE_QUEUED:
      return v1::JOB_STATUS_QUEUED;
    case v1::TASK_STATE_COMPLETED:
    case v1::TASK_STATE_LANDED:
    case v1::TASK_STATE_VALIDATED:
      return v1::JOB_STATUS_COMPLETED;
    case v1::TASK_STATE_UNMERGED:
      return v1::JOB_STATUS_UNMERGED;
    case v1::TASK_STATE_CANCELLED:
    case v1::TASK_STATE_ABANDONED:
      return v1::JOB_STATUS_CANCELLED;
    default:
      return IsAtRest(task) ? v1::JOB_STATUS_FAILED : v1::JOB_STATUS_RUNNING;
  }
}

// What the task did, and what validators objected to on the way.
std::string MemoryNote(const v1::Task& task, const v1::Job& job) {
  std::string note = absl::StrCat("Task: ", job.title(), "\nOutcome: ", job.outcome());
  std::vector<std::string_view> paths;
  for (const v1::ChangedFile& file : task.change().files()) paths.push_back(file.path());
  if (!paths.empty()) absl::StrAppend(&note, "\nFiles: ", ListPaths(paths));
  int objections = 0;
  for (const v1::Attempt& attempt : task.attempts()) {
    for (const v1::Verdict& failure : attempt.failures()) {
      if (++objections > 3) return note;
      absl::StrAppend(&note, "\nObjection from ", failure.validator_id(), ": ",
                      FirstLine(failure.justification(), 300));
    }
  }
  return note;
}

}  // namespace

Draft::Draft(v1::Task task, const Context& context)
    : context_(context), next_{.task = std::move(task)} {}

v1::Round& Draft::round() {
  switch (task().stage()) {
    case v1::STAGE_CHANGE:
      return *task().mutable_review();
    case v1::STAGE_HANDOFF:
      return *task().mutable_handoff();
    case v1::STAGE_RETEST:
      return *task().mutable_retest();
    default:
      return *task().mutable_proposal();
  }
}

std::string Draft::NewId(size_t digits) {
  return HashFields({context_.nonce, absl::StrCat(++ids_)}).substr(0, digits);
}

void Draft::Emit(std::string type, const Json& fields) {
  Json data = {{"op", type}, {"task_ref", task().id()}};
  if (task().fix_depth() > 0)
    data["attempt_ref"] = absl::StrCat(task().id(), "_fix_", task().fix_count());
  data.update(fields);
  if (task().mock()) data["mock"] = true;
  if (IsTestRun(task())) data["test_run"] = true;
  data["session_id"] = task().session_id();
  next_.events.push_back({std::move(type), std::move(data)});
}

void Draft::Announce(v1::Severity severity, std::string text) {
  v1::Progress& line = next_.progress.emplace_back();
  *line.mutable_time() = ToProto(context_.now);
  line.set_text(std::move(text));
  line.set_severity(severity);
}

v1::Step& Draft::StartStep(v1::StepKind kind, const std::string& validator_id) {
  task().set_step_count(task().step_count() + 1);
  v1::OpenStep& open = *task().add_open_steps();
  open.set_id(absl::StrCat(task().id(), ".", task().step_count()));
  open.set_kind(kind);
  open.set_validator_id(validator_id);

  v1::Step& step = next_.steps.emplace_back();
  step.set_id(open.id());
  step.set_task_id(task().id());
  step.set_project_id(task().project_id());
  *step.mutable_labels() = task().rules().execution().worker_labels();
  v1::Account& account = *step.mutable_account();
  account.set_job_id(task().jobs().rbegin()->id());
  account.set_person(task().submitter());
  account.set_validator_id(validator_id);
  ChargeTo(CurrentRules(task()).execution().budget(), account);
  return step;
}

v1::WorkspaceSettings Draft::Workspace() const {
  const v1::Task& task = next_.task;
  v1::WorkspaceSettings workspace;
  *workspace.mutable_sandbox() = task.settings().sandbox();
  workspace.set_subdirectory(task.checkout().subdirectory());
  workspace.set_base_commit(task.has_landing() ? task.landing().parent() : task.base().commit());
  if (task.rules().execution().has_prepare_command()) {
    workspace.set_prepare_command(task.rules().execution().prepare_command());
  }
  return workspace;
}

void Draft::OpenJob() {
  v1::Job& job = *task().add_jobs();
  job.set_id("j_" + NewId(12));
  job.set_task_id(task().id());
  job.set_title(FirstLine(Scrub(task(), task().spec()), 100));
  *job.mutable_start_time() = ToProto(context_.now);
  task().clear_halt();
  task().clear_delivery_problem();
}

void Draft::OpenAttempt() {
  const int number = task().attempts_size() + 1;
  task().add_attempts()->set_number(number);
  if (number > kAttemptsInFull)
    task().mutable_attempts(number - kAttemptsInFull - 1)->clear_failures();
}

void Draft::NoteFailure(const std::string& source, const std::string& finding) {
  v1::Verdict& failure = *attempt().add_failures();
  failure.set_validator_id(source);
  failure.set_severity(v1::SEVERITY_BLOCKER);
  failure.set_justification(finding);
}

void Draft::ClearQuestions() {
  task().clear_pending_decisions();
  task().clear_advice();
  task().set_decision_etag(task().decision_etag() + 1);
}

void Draft::WithdrawSteps() {
  auto& open = *task().mutable_open_steps();
  open.erase(std::remove_if(
                 open.begin(), open.end(),
                 [](const v1::OpenStep& step) { return step.kind() != v1::STEP_KIND_CLASSIFY; }),
             open.end());
  std::erase_if(next_.steps, [](const v1::Step& step) { return !step.has_classify(); });
}

void Draft::Rest(v1::TaskState state) {
  task().set_state(state);
  task().clear_offer_expire_time();
  task().clear_has_keys();
  WithdrawSteps();
  if (state == v1::TASK_STATE_CANCELLED || state == v1::TASK_STATE_ABANDONED)
    task().clear_open_steps();
}

void Draft::Halt(v1::HaltCause cause, std::string reason) {
  const std::string type(HaltType(cause));
  v1::Halt& halt = *task().mutable_halt();
  halt.set_cause(cause);
  halt.set_reason(std::move(reason));
  halt.set_phase(task().state() == v1::TASK_STATE_CODING ? "execute"
                 : task().stage() == v1::STAGE_PROPOSAL  ? "pre_execute"
                                                         : "post_execute");
  const bool asks = std::ranges::any_of(
      task().pending_decisions(),
      [](const v1::PendingDecision& question) { return !question.validator_id().empty(); });
  Rest(asks ? v1::TASK_STATE_ESCALATED : v1::TASK_STATE_HALTED);
  halt.set_retryable(CheckRetryAllowed(task(), task().rules()).ok());
  halt.set_hint(HintFor(task()));
  attempt().set_outcome(type == "blocker"    ? v1::ATTEMPT_OUTCOME_BLOCKED
                        : type == "escalate" ? v1::ATTEMPT_OUTCOME_WARNED
                                             : v1::ATTEMPT_OUTCOME_ERROR);

  Json blockers = Json::array();
  for (const v1::Verdict& verdict : CurrentRound(task()).verdicts()) {
    if (verdict.severity() == v1::SEVERITY_BLOCKER && !verdict.error())
      blockers.push_back(verdict.validator_id());
  }
  Emit("halt", {{"halt_type", type},
                {"raw_halt_type", Word(cause)},
                {"reason", halt.reason()},
                {"blocker_validators", blockers}});
  Announce(asks ? v1::SEVERITY_WARN : v1::SEVERITY_BLOCKER,
           absl::StrCat(asks ? "Escalated: " : "Halted (" + type + "): ", halt.reason()));
}

void Draft::CloseJob(v1::Job& job) {
  *job.mutable_end_time() = ToProto(context_.now);
  const std::string& reason =
      task().has_halt() ? task().halt().reason() : task().delivery_problem();
  job.set_outcome(
      absl::StrCat(StatusWord(task()), reason.empty() ? "" : ": ", FirstLine(reason, 200)));
  const bool instructive =
      HasPassed(task()) || (task().has_halt() && HaltType(task().halt().cause()) == "blocker");
  if (instructive && !task().mock() && !task().has_imported() && !task().has_inquiry())
    next_.memory_note = MemoryNote(task(), job);
}

Transition Draft::Finish() && {
  if (PlaceInLane(task()) == LanePlace::kOutside) task().clear_lane();
  task().set_revision(task().revision() + 1);
  *task().mutable_update_time() = ToProto(context_.now);
  v1::Job& job = *task().mutable_jobs()->rbegin();
  if (!job.has_end_time()) {
    job.set_status(JobStatusOf(task()));
    if (IsAtRest(task())) CloseJob(job);
  }
  for (v1::Progress& line : next_.progress) line.set_job_id(job.id());
  return std::move(next_);
}

void GiveModel(const v1::ModelSettings& model, v1::Step& step, v1::ModelSettings& target) {
  target = model;
  for (const v1::ModelEndpoint& endpoint : model.endpoints())
    step.add_providers(endpoint.provider());
}

void GiveKeysOf(const v1::Participant& participant, v1::Step& step) {
  for (const v1::ModelEndpoint& endpoint : participant.model().endpoints())
    step.add_providers(endpoint.provider());
  step.mutable_providers()->MergeFrom(participant.coder().sign_in_variables());
  if (!participant.key_name().empty()) step.add_providers(participant.key_name());
}

std::string BriefOf(const v1::Task& task) {
  if (task.background().empty()) return task.spec();
  return absl::StrCat(SecretScanner(task.rules()).Mask(task.background()), "\n\nThe task:\n",
                      task.spec());
}

const std::string& JudgedSpec(const v1::Task& task) {
  return task.rewrite().authored().empty() ? task.spec() : task.rewrite().authored();
}

std::string Masked(std::string_view text) { return SecretScanner(v1::Rules()).Mask(ToUtf8(text)); }

std::string Scrub(const v1::Task& task, std::string_view text) {
  std::string clean = SecretScanner(task.rules()).Mask(ToUtf8(text));
  if (clean.size() <= limits::kJustificationBytes) return clean;
  return absl::StrCat(Head(clean, limits::kJustificationBytes / 4), "\n[...]\n",
                      Tail(clean, limits::kJustificationBytes * 3 / 4 - 8));
}

}  // namespace snodo
