#include "controller/engine/lifecycle.h"

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/protocol/council.h"
#include "common/protocol/words.h"
#include "common/task/task.h"
#include "controller/engine/agent_token.h"
#include "controller/engine/classification.h"
#include "controller/engine/delivery.h"
#include "controller/engine/duties.h"
#include "controller/engine/hints.h"
#include "controller/engine/import.h"
#include "controller/engine/inquiry.h"
#include "controller/engine/recovery.h"
#include "controller/engine/rounds.h"

namespace snodo {
namespace {

bool IsMock(const v1::RunSettings& settings) {
  return settings.coder_kind() == v1::CODER_KIND_MOCK;
}

absl::Status CheckSpec(std::string_view spec) {
  if (spec.empty()) return InvalidArgument("the task needs a description of what to do");
  if (spec.size() <= limits::kSpecBytes) return absl::OkStatus();
  return OverLimit("the spec is over the limit of ", limits::kSpecBytes,
                   " bytes; put the detail in a file, and name that file");
}

void Adopt(v1::Task& task, const input::Launch& launch) {
  *task.mutable_rules() = launch.rules;
  if (task.has_council()) AddReviews(task.council(), *task.mutable_rules());
  *task.mutable_settings() = launch.settings;
  *task.mutable_checkout() = launch.checkout;
  *task.mutable_base() = launch.base;
  task.mutable_memory()->Assign(launch.memory.begin(), launch.memory.end());
  task.set_mock(IsMock(launch.settings));
  task.set_has_keys(true);
  if (task.mock()) task.mutable_settings()->clear_classifier_model();
  task.set_state(v1::TASK_STATE_JUDGING);
  task.set_stage(v1::STAGE_PROPOSAL);
}

void Begin(Draft& draft, const char* event) {
  const v1::Task& task = draft.task();
  NoteContributor(draft);
  draft.OpenJob();
  draft.OpenAttempt();
  draft.Emit(event, {{"spec", Scrub(task, task.spec())},
                     {"mode", task.rules().mode().id()},
                     {"module", TextOrNull(task.rules().module().id())},
                     {"base_sha", task.base().commit()},
                     {"plan", TextOrNull(task.plan().plan())},
                     {"plan_task", TextOrNull(task.plan().entry())},
                     {"by", draft.context().person}});
  if (task.has_council())
    draft.Emit("decision_implemented", {{"deliberation_id", task.council().deliberation_id()},
                                        {"implementer", task.council().implementer()},
                                        {"reviewers", JsonArray(task.council().reviewers())}});
  if (!CountIteration(draft)) return;
  // Only warms a worker's cache. The coder's own step reports a failure.
  if (task.base().needs_preparation())
    *draft.StartStep(v1::STEP_KIND_PREPARE).mutable_prepare() = draft.Workspace();
  if (task.has_bundle() || (task.has_inquiry() && task.has_imported())) return JudgeImport(draft);
  StartRound(draft, v1::STAGE_PROPOSAL);
}

absl::Status CheckAtRest(const v1::Task& task) {
  if (IsAtRest(task)) return absl::OkStatus();
  return FailedPrecondition(task.id(), " is still running; wait for it, or run `snodo job cancel ",
                            task.jobs().rbegin()->id(), "`");
}

// Asks again under a name that the agent has used before.
absl::Status Revalidate(Draft& draft, const input::Submit& input) {
  v1::Task& task = draft.task();
  const std::string spec = CleanText(ToUtf8(input.spec));
  ABSL_RETURN_IF_ERROR(CheckSpec(spec));
  ABSL_RETURN_IF_ERROR(CheckInquiry(input));
  const bool same =
      spec == task.spec() && input.launch.rules.protocol_hash() == task.rules().protocol_hash();
  // Validators, or a person, are at work on this very question.
  if (same && (!IsAtRest(task) || task.state() == v1::TASK_STATE_ESCALATED))
    return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(CheckAtRest(task));

  if (!same) {
    google::protobuf::erase_if(*task.mutable_decisions(), [](const v1::Decision& decision) {
      return !decision.subject().empty();
    });
  }
  task.set_spec(spec);
  task.clear_agent_token();
  task.clear_attempts();
  task.clear_iteration();
  draft.ClearQuestions();
  Adopt(task, input.launch);
  Begin(draft, "task_retried");
  return absl::OkStatus();
}

absl::Status Stop(Draft& draft, v1::TaskState state) {
  v1::Task& task = draft.task();
  if (task.state() == v1::TASK_STATE_DELIVERING) {
    return FailedPrecondition(task.id(), " is being merged, and can no longer be stopped");
  }
  draft.Emit("task_" + Word(state), {{"by", draft.context().person}});
  draft.Announce(v1::SEVERITY_WARN,
                 absl::StrCat("The task was ", Word(state), " by ", draft.context().person));
  task.clear_halt();
  draft.ClearQuestions();
  draft.Rest(state);
  return absl::OkStatus();
}

}  // namespace

absl::Status Handle(Draft& draft, const input::Submit& input) {
  v1::Task& task = draft.task();
  if (IsValidation(task) && input.inquiry) return Revalidate(draft, input);
  if (!task.id().empty())
    return absl::AlreadyExistsError("a task with this id exists; submit again");
  task.set_spec(CleanText(ToUtf8(input.spec)));
  ABSL_RETURN_IF_ERROR(CheckSpec(task.spec()));
  ABSL_RETURN_IF_ERROR(input.inquiry ? CheckInquiry(input)
                                     : CheckLaunch(input.launch, /*needs_coder=*/!input.imported));
  if (input.inquiry) *task.mutable_inquiry() = *input.inquiry;
  if (input.imported) *task.mutable_imported() = *input.imported;
  if (input.plan) *task.mutable_plan() = *input.plan;
  if (input.council) *task.mutable_council() = *input.council;
  task.set_background(ToUtf8(input.background));
  ABSL_RETURN_IF_ERROR(CheckSpec(BriefOf(task)));
  task.set_id(input.task_id);
  task.set_project_id(input.project_id);
  task.set_submitter(draft.context().person);
  task.set_session_id(input.session_id);
  *task.mutable_author() = input.author;
  *task.mutable_create_time() = ToProto(draft.context().now);
  Adopt(task, input.launch);
  if (!input.validation_id.empty()) ABSL_RETURN_IF_ERROR(SpendAgentToken(draft));
  if (input.integration) {
    TakeBundle(task, *input.integration);
  } else if (!input.inquiry) {
    task.set_branch(
        TaskBranch(task.rules().execution().branch_prefix(), task.id(), Scrub(task, task.spec())));
  }
  Begin(draft, "task_submitted");
  StartClassifier(draft);
  return absl::OkStatus();
}

absl::Status Handle(Draft& draft, const input::Retry& input) {
  v1::Task& task = draft.task();
  ABSL_RETURN_IF_ERROR(CheckAtRest(task));
  ABSL_RETURN_IF_ERROR(CheckNotClosed(task));
  if (input.append_spec && input.replace_spec)
    return InvalidArgument("a retry may append to the spec or replace it, not both");
  const std::string spec = SpecAfterRetry(task, input);
  if (HasPassed(task) && spec == task.spec() && !input.fresh_start) {
    if (task.state() == v1::TASK_STATE_UNMERGED)
      return Handle(draft, input::Redeliver{input.launch.checkout.path()});
    return FailedPrecondition(
        task.id(), " has passed; to take the work further, add guidance with --append-spec");
  }
  ABSL_RETURN_IF_ERROR(CheckSpec(spec));
  ABSL_RETURN_IF_ERROR(CheckLaunch(input.launch, /*needs_coder=*/true));
  ABSL_RETURN_IF_ERROR(CheckRetryAllowed(task, input.launch.rules));
  if (IsMock(input.launch.settings) != task.mock()) {
    return FailedPrecondition(
        "a dry run cannot become a real task, nor the reverse; submit a new task");
  }
  if (input.earlier_commit != EarlierWork(task))
    return absl::AbortedError("the task has changed; try again");

  task.set_failure_count(CountFailures(task));
  task.set_fix_depth(0);
  if (input.replace_spec) {
    task.add_superseded_specs(task.spec());
    draft.Emit("spec_replaced",
               {{"previous_spec", Scrub(task, task.spec())}, {"spec", Scrub(task, spec)}});
  }
  if (spec != task.spec()) task.clear_rewrite();
  if (input.plan) {
    *task.mutable_plan() = *input.plan;
  } else if (task.has_plan() && (spec != task.spec() || input.launch.rules.protocol_hash() !=
                                                            task.rules().protocol_hash())) {
    task.mutable_plan()->clear_wave_verdicts();
  }
  task.set_spec(spec);
  task.set_resume_commit(input.fresh_start ? "" : input.carried_commit);
  if (task.resume_commit().empty()) task.clear_coder_report();
  task.clear_change();
  task.clear_landing();
  task.clear_review();
  task.clear_handoff();
  task.clear_handoff_rules();
  task.clear_delivery();
  task.clear_retest();
  draft.ClearQuestions();
  Adopt(task, input.launch);
  Begin(draft, "task_retried");
  return absl::OkStatus();
}

absl::Status Handle(Draft& draft, const input::Cancel& input) {
  const v1::Task& task = draft.task();
  if (IsAtRest(task) || (!input.job_id.empty() && input.job_id != task.jobs().rbegin()->id())) {
    return FailedPrecondition(input.job_id.empty() ? task.id() : input.job_id,
                              " has already ended");
  }
  return Stop(draft, v1::TASK_STATE_CANCELLED);
}

absl::Status Handle(Draft& draft, const input::Abandon&) {
  ABSL_RETURN_IF_ERROR(CheckNotClosed(draft.task()));
  ABSL_RETURN_IF_ERROR(Stop(draft, v1::TASK_STATE_ABANDONED));
  for (v1::Attempt& attempt : *draft.task().mutable_attempts()) attempt.clear_failures();
  return absl::OkStatus();
}

absl::Status Handle(Draft& draft, const input::Review& input) {
  v1::Task& task = draft.task();
  if (Word(input.verdict).empty())
    return InvalidArgument("the verdict must be accepted, amended or discarded");
  if (!HasPassed(task))
    return FailedPrecondition("only passed work can be reviewed, and the status of ", task.id(),
                              " is ", StatusWord(task));
  task.set_review_verdict(input.verdict);
  draft.Emit("task_reviewed", {{"verdict", Word(input.verdict)},
                               {"notes", Scrub(task, input.notes)},
                               {"by", draft.context().person}});
  return absl::OkStatus();
}

absl::Status Handle(Draft& draft, const input::FinishByHand& input) {
  v1::Task& task = draft.task();
  ABSL_RETURN_IF_ERROR(CheckAtRest(task));
  ABSL_RETURN_IF_ERROR(CheckNotClosed(task));
  draft.Emit("task_completed_by_hand",
             {{"completed_by", input.completed_by.empty() ? draft.context().person
                                                          : Scrub(task, input.completed_by)},
              {"recorded_by", draft.context().person},
              {"notes", Scrub(task, input.notes)},
              {"judged", false}});
  task.clear_halt();
  draft.ClearQuestions();
  draft.Rest(v1::TASK_STATE_FINISHED_BY_HAND);
  return absl::OkStatus();
}

std::string SpecAfterRetry(const v1::Task& task, const input::Retry& retry) {
  if (retry.replace_spec) return CleanText(ToUtf8(*retry.replace_spec));
  const std::string guidance = CleanText(ToUtf8(retry.append_spec.value_or("")));
  return guidance.empty() ? task.spec() : absl::StrCat(task.spec(), "\n\n", guidance);
}

absl::Status CheckLaunch(const input::Launch& launch, bool needs_coder) {
  const v1::Mode& mode = launch.rules.mode();
  const bool has_gate = std::ranges::count(launch.rules.validators(), v1::PHASE_PRE_EXECUTE,
                                           &v1::Validator::phase) > 0;
  // A mode with no gate halts as `wf3` instead, on the record.
  if (has_gate && !std::ranges::contains(mode.tools(), "edit") &&
      !std::ranges::contains(mode.tools(), "dispatch")) {
    return FailedPrecondition(
        "the mode `", mode.id(),
        "` holds neither `edit` nor `dispatch`, so it cannot bring in new code; "
        "use `snodo mode change`, or add one to its `tools`");
  }
  if (needs_coder && Word(launch.settings.coder_kind()).empty())
    return InvalidArgument("the run names no coder");
  return absl::OkStatus();
}

absl::Status CheckNotClosed(const v1::Task& task) {
  if (!IsClosed(task)) return absl::OkStatus();
  return FailedPrecondition(task.id(), " is closed (", Word(task.state()), "); submit a new task");
}

absl::Status AdoptSettings(v1::Task& task, const v1::RunSettings& settings) {
  v1::RunSettings& kept = *task.mutable_settings();
  if (settings.coder_kind() != v1::CODER_KIND_UNSPECIFIED) {
    if (settings.coder_kind() != kept.coder_kind())
      return InvalidArgument("a task's coder changes only with a retry");
    kept = settings;
    task.set_has_keys(true);
    if (task.mock()) kept.clear_classifier_model();
  } else if (settings.has_sandbox()) {
    *kept.mutable_sandbox() = settings.sandbox();
    *kept.mutable_judge_models() = settings.judge_models();
  }
  return absl::OkStatus();
}

}  // namespace snodo
