#include "controller/loops/plan_moves.h"

#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "common/task/plan.h"
#include "common/task/task.h"
#include "controller/code/integration_work.h"
#include "controller/code/task_inputs.h"
#include "controller/core/launch.h"
#include "controller/core/team_run.h"
#include "controller/engine/import.h"
#include "controller/engine/integration.h"
#include "controller/landing/remote.h"
#include "controller/store/task_queries.h"

namespace snodo {
namespace {

using Action = PlanMove::Action;

class Mover {
 public:
  Mover(Backend& backend, ProjectCode& code, PlanMove& move, const v1::Credentials& credentials)
      : backend_(backend), code_(code), move_(move), plan_(move.plan), credentials_(credentials) {}

  absl::Status Merge() {
    std::string tip = plan_.integration().target_tip();
    if (plan_.checkout().has_remote()) {
      const RemoteRepository remote(code_, plan_.checkout().remote(), credentials_.remote(),
                                    backend_.cutting_off);
      ABSL_ASSIGN_OR_RETURN(tip, remote.FetchTip(plan_.checkout().branch(), tip));
    }
    const std::string before = plan_.integration().tip();
    ABSL_RETURN_IF_ERROR(MergeTarget(code_, plan_, tip));
    if (plan_.integration().tip() != before)
      move_.Emit("plan_target_merged",
                 {{"base_sha", tip}, {"merge_sha", plan_.integration().tip()}});
    return absl::OkStatus();
  }

  absl::Status Adopt() {
    ABSL_ASSIGN_OR_RETURN(const v1::Task task,
                          ReadTask(*backend_.database, move_.entry->task_id()));
    if (task.state() != v1::TASK_STATE_COMPLETED)
      return FailedPrecondition("the commits made by hand on ", plan_.branch(),
                                " were never judged; amend them, and run the plan again");
    ResetIntegration(*plan_.mutable_integration(), task.change().parent());
    move_.Emit("plan_hand_work_adopted",
               {{"task_ref", task.id()}, {"commit", task.change().commit()}});
    move_.Say(v1::SEVERITY_PASS, absl::StrCat("The commits made by hand on ", plan_.branch(),
                                              " passed, and are now one commit"));
    return AddToIntegration(*plan_.mutable_integration(), task);
  }

  absl::StatusOr<input::Any> TaskInput() const {
    switch (move_.action) {
      case Action::kSubmit:
        return Submit();
      case Action::kJudgeWave:
        return JudgeWave();
      case Action::kJudgeHandWork:
        return JudgeHandWork();
      case Action::kDeliver:
        return Deliver();
      case Action::kRetry:
        return Retry();
      case Action::kRedeliver:
        return input::Redeliver{plan_.checkout().path()};
      case Action::kCancel:
        return input::Cancel{};
      default:
        return input::Abandon{};
    }
  }

 private:
  // A task for the move's entry, on `base`, with nothing yet to do.
  absl::StatusOr<input::Submit> NewTask(const std::string& base) const {
    const v1::PlanEntry& entry = *move_.entry;
    ABSL_ASSIGN_OR_RETURN(const Protocols::Shared protocol,
                          backend_.protocols.Find(plan_.project_id(), plan_.protocol_hash()));
    ABSL_ASSIGN_OR_RETURN(v1::Rules rules, ResolveRules(*protocol, plan_.mode(), entry.module()));
    v1::Launch launch;
    launch.set_mode(plan_.mode());
    *launch.mutable_settings() = plan_.settings();
    if (entry.wave() == 0) launch.mutable_settings()->clear_classifier_model();
    *launch.mutable_checkout() = plan_.checkout();
    launch.set_tip(base);
    input::Submit submit{.task_id = entry.task_id(),
                         .project_id = plan_.project_id(),
                         .author = plan_.author(),
                         .session_id = plan_.session_id()};
    ABSL_ASSIGN_OR_RETURN(submit.launch, PrepareLaunch(backend_, code_, plan_.project_id(), launch,
                                                       std::move(rules)));
    v1::PlanLink& link = submit.plan.emplace();
    link.set_plan(plan_.key());
    link.set_entry(entry.key());
    link.set_branch(plan_.branch());
    return submit;
  }

  absl::StatusOr<std::string> Spec(const std::string& key) const {
    return backend_.plans.ReadSpec({plan_.project_id(), plan_.key()}, key);
  }

  // The intent, and the specs of the entries that `wanted` accepts.
  absl::StatusOr<std::string> Outline(
      const std::function<bool(const v1::PlanEntry&)>& wanted) const {
    std::string text = absl::StrCat("Plan ", plan_.name(), ": ", plan_.intent());
    for (const v1::PlanEntry& entry : plan_.entries()) {
      if (entry.wave() == 0 || !wanted(entry)) continue;
      ABSL_ASSIGN_OR_RETURN(const std::string spec, Spec(entry.key()));
      absl::StrAppend(&text, "\n\nTask ", entry.key(), ":\n", CleanText(spec));
    }
    return text;
  }

  absl::StatusOr<input::Submit> Submit() const {
    ABSL_ASSIGN_OR_RETURN(input::Submit submit, NewTask(plan_.integration().tip()));
    ABSL_ASSIGN_OR_RETURN(submit.spec, Spec(move_.entry->key()));
    submit.plan->set_integrates(true);
    submit.launch.checkout.set_branch(plan_.branch());
    submit.launch.checkout.clear_remote();
    if (!plan_.wave_validators().empty()) {
      ABSL_ASSIGN_OR_RETURN(
          const v1::Task judged,
          ReadTask(*backend_.database, FindEntry(plan_, WaveEntryKey(plan_))->task_id()));
      *submit.plan->mutable_wave_verdicts() = judged.proposal().verdicts();
    }
    return submit;
  }

  absl::StatusOr<input::Any> Retry() const {
    ABSL_ASSIGN_OR_RETURN(input::Submit anew, Submit());
    ABSL_ASSIGN_OR_RETURN(const v1::Task task, ReadTask(*backend_.database, anew.task_id));
    input::Retry retry{.launch = std::move(anew.launch), .plan = std::move(anew.plan)};
    ABSL_RETURN_IF_ERROR(CarryWorkOver(code_, task, retry));
    return retry;
  }

  absl::StatusOr<input::Any> JudgeWave() const {
    ABSL_ASSIGN_OR_RETURN(input::Submit submit, NewTask(plan_.integration().tip()));
    ABSL_ASSIGN_OR_RETURN(submit.spec, Outline([&](const v1::PlanEntry& entry) {
                            return entry.wave() == plan_.current_wave();
                          }));
    submit.inquiry.emplace().set_phase(v1::PHASE_PRE_EXECUTE);
    *submit.inquiry->mutable_validator_ids() = plan_.wave_validators();
    return submit;
  }

  absl::StatusOr<input::Any> JudgeHandWork() const {
    ABSL_ASSIGN_OR_RETURN(input::Submit submit, NewTask(plan_.integration().target_tip()));
    ABSL_ASSIGN_OR_RETURN(submit.spec, Outline([](const v1::PlanEntry& entry) {
                            return entry.status() == v1::PLAN_STATUS_COMPLETED;
                          }));
    submit.launch.rules.mutable_execution()->clear_delivery();
    ABSL_ASSIGN_OR_RETURN(submit.imported, ImportChange(code_, submit, plan_.hand_work()));
    return submit;
  }

  absl::StatusOr<input::Any> Deliver() const {
    ABSL_ASSIGN_OR_RETURN(input::Submit submit, NewTask(plan_.integration().base()));
    submit.spec = absl::StrCat(plan_.waves().empty() ? "Queue " : "Plan ", plan_.name(), ": ",
                               plan_.intent());
    submit.launch.rules = RulesForBundle(std::move(submit.launch.rules));
    submit.integration = plan_.integration();
    ABSL_ASSIGN_OR_RETURN(submit.imported, ImportBundle(code_, submit));
    return submit;
  }

  Backend& backend_;
  ProjectCode& code_;
  PlanMove& move_;
  v1::Plan& plan_;
  const v1::Credentials& credentials_;
};

}  // namespace

absl::Status CarryOut(Backend& backend, const v1::Plan& plan, PlanMove move) {
  if (move.action == Action::kNone) return backend.plans.Commit(plan, move);
  ABSL_ASSIGN_OR_RETURN(ProjectCode code, backend.Code(plan.project_id()));
  ABSL_ASSIGN_OR_RETURN(v1::Credentials credentials,
                        backend.plans.ReadCredentials({plan.project_id(), plan.key()}));
  if (plan.checkout().has_remote())
    ABSL_RETURN_IF_ERROR(RenewTeamAccess(backend, plan.project_id(), plan.checkout(),
                                         *credentials.mutable_remote()));
  Mover mover(backend, code, move, credentials);
  if (move.action == Action::kMergeTarget || move.action == Action::kAdoptHandWork) {
    ABSL_RETURN_IF_ERROR(move.action == Action::kMergeTarget ? mover.Merge() : mover.Adopt());
    return backend.plans.Commit(plan, move);
  }
  ABSL_ASSIGN_OR_RETURN(const input::Any input, mover.TaskInput());
  const auto save_move = [&](Sql& sql, std::vector<AuditEvent>& events) {
    events.insert(events.end(), move.events.begin(), move.events.end());
    return SavePlanMove(sql, plan, move);
  };
  return backend.tasks
      .Apply({.task_id = move.entry->task_id(),
              .person = plan.submitter(),
              .member = backend.gate.team() ? std::optional(TeamMember{.sponsor = plan.sponsor()})
                                            : std::nullopt,
              .credentials = credentials,
              .beside = save_move},
             input)
      .status();
}

}  // namespace snodo
