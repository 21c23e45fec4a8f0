#include "controller/engine/delivery.h"

#include "common/base/text.h"
#include "common/protocol/policy.h"
#include "common/protocol/roles.h"
#include "common/protocol/words.h"
#include "common/task/payload.h"
#include "common/task/task.h"
#include "controller/engine/duties.h"
#include "controller/engine/hints.h"
#include "controller/engine/lane.h"
#include "controller/engine/lifecycle.h"
#include "controller/engine/recovery.h"
#include "controller/engine/rounds.h"

namespace snodo {
namespace {

// How long a lane waits for a CLI that may have gone away.
constexpr absl::Duration kOfferLifetime = absl::Seconds(20);

std::string Target(const v1::Task& task) { return TargetName(task.checkout()); }

v1::Delivery ChooseDelivery(const v1::Task& task) {
  const v1::Delivery declared = CurrentRules(task).execution().delivery();
  if (task.mock() || task.plan().integrates()) return v1::DELIVERY_UNSPECIFIED;
  if (declared >= v1::DELIVERY_LOCAL_MERGE) return declared;
  if (!task.has_handoff_rules()) return v1::DELIVERY_UNSPECIFIED;
  return task.checkout().has_remote() ? v1::DELIVERY_MERGE_QUEUE : v1::DELIVERY_LOCAL_MERGE;
}

std::string ConflictRemedy(const v1::Task& task) {
  if (task.has_bundle()) return HandMergeRemedy(task.checkout(), task.branch());
  if (task.has_imported()) return "Rebase its branch, and run: snodo submit";
  return absl::StrCat("Redo it on the new tip with: snodo run --retry ", task.id(),
                      " --fresh-start");
}

void LeaveUnmerged(Draft& draft, std::string problem) {
  v1::Task& task = draft.task();
  draft.Emit("task_unmerged", {{"branch", task.branch()}, {"reason", problem}});
  draft.Announce(v1::SEVERITY_WARN, "Passed, but not delivered: " + problem);
  task.set_delivery_problem(std::move(problem));
  draft.Rest(v1::TASK_STATE_UNMERGED);
}

// The one place where a commit becomes eligible to land.
void Offer(Draft& draft) {
  v1::Task& task = draft.task();
  const v1::Round& round = CurrentRound(task);
  const bool judged = task.stage() != v1::STAGE_PROPOSAL &&
                      task.has_landing() == (task.stage() == v1::STAGE_RETEST) &&
                      (round.verdicts().empty() || Proceeds(round.tally()));
  if (task.mock() || !judged) {
    draft.Emit("unverified_merge_blocked",
               {{"branch", task.branch()}, {"target_commit", CurrentChange(task).commit()}});
    return draft.Halt(v1::HALT_CAUSE_INTERNAL_ERROR,
                      "a commit that had not passed the gate was about to be delivered");
  }
  task.set_state(v1::TASK_STATE_DELIVERING);
  task.set_offered(true);
  if (DestinationOf(task) == Destination::kCheckout)
    *task.mutable_offer_expire_time() = ToProto(draft.context().now + kOfferLifetime);
  const bool own_branch = DestinationOf(task) == Destination::kOwnBranch;
  draft.Emit(own_branch ? "push_offered" : "merge_offered",
             {{"target_branch", own_branch ? task.branch() : task.checkout().branch()},
              {"remote", TextOrNull(task.checkout().remote().url())},
              {"base_sha", CurrentChange(task).parent()},
              {"merge_sha", CurrentChange(task).commit()}});
}

void SendOff(Draft& draft) {
  const v1::Task& task = draft.task();
  if (DestinationOf(task) == Destination::kOwnBranch || task.lane().front()) return Offer(draft);
  draft.task().set_state(v1::TASK_STATE_QUEUED);
}

void NotePushed(Draft& draft, const input::Delivered& input) {
  v1::Task& task = draft.task();
  task.mutable_publication()->set_commit(input.commit);
  task.mutable_publication()->set_request_url(FirstLine(ToUtf8(input.request_url), 500));
  const std::string& url = task.publication().request_url();
  draft.Emit("branch_pushed", {{"branch", task.branch()},
                               {"remote", task.checkout().remote().url()},
                               {"commit", input.commit},
                               {"change_request_url", TextOrNull(url)},
                               {"ungated", !IsTested(task)}});
  draft.Announce(v1::SEVERITY_PASS,
                 absl::StrCat("Pushed ", task.branch(), " to ", task.checkout().remote().name(),
                              IsTested(task) ? "" : " (ungated: no tests were run)",
                              url.empty() ? "" : "\n", url));
  draft.Rest(v1::TASK_STATE_COMPLETED);
}

absl::Status CheckOffered(const v1::Task& task, const std::string& commit) {
  if (task.state() == v1::TASK_STATE_DELIVERING && commit == CurrentChange(task).commit())
    return absl::OkStatus();
  return absl::AbortedError("that commit is no longer on offer");
}

}  // namespace

void OnChangePassed(Draft& draft) {
  v1::Task& task = draft.task();
  draft.ClearQuestions();
  if (task.stage() == v1::STAGE_CHANGE) {
    if (task.fix_depth() > 0) draft.Emit("recovery_resolved", {{"depth", task.fix_depth()}});
    draft.Emit("task_complete",
               {{"artifacts", JsonArray(task.change().files(),
                                        [](const v1::ChangedFile& file) { return file.path(); })},
                {"commit", task.change().commit()},
                {"change_size", ChangeSizeJson(task.change())}});
  }
  DeliverChange(draft);
}

void DeliverChange(Draft& draft) {
  v1::Task& task = draft.task();
  draft.attempt().set_outcome(v1::ATTEMPT_OUTCOME_PASSED);
  task.set_delivery(ChooseDelivery(task));
  const bool goes_on =
      task.delivery() != v1::DELIVERY_UNSPECIFIED || (task.has_plan() && !task.mock());
  if (goes_on && AskForApprovals(draft)) return;
  if (task.delivery() != v1::DELIVERY_UNSPECIFIED || (task.plan().integrates() && !task.mock()))
    return SendOff(draft);
  draft.Announce(v1::SEVERITY_PASS, absl::StrCat(task.mock() ? "Dry run (mock) passed" : "Passed",
                                                 IsTested(task) ? "" : ", untested",
                                                 "; the change is on ", task.branch()));
  draft.Rest(v1::TASK_STATE_COMPLETED);
}

void OnRetestPassed(Draft& draft) {
  draft.attempt().set_outcome(v1::ATTEMPT_OUTCOME_PASSED);
  SendOff(draft);
}

absl::Status Handle(Draft& draft, const input::Land& input) {
  v1::Task& task = draft.task();
  const v1::Rules& rules = input.launch.rules;
  if (task.mock())
    return FailedPrecondition(task.id(),
                              " is a dry run, which can never land; run it again without --mock");
  if (task.has_plan())
    return FailedPrecondition(task.id(),
                              " is part of a plan, which delivers it; use `snodo plan run`");
  const bool judge_failed = HandoffWentUnjudged(task);
  if (task.state() != v1::TASK_STATE_COMPLETED && !judge_failed) {
    return FailedPrecondition(
        "only a completed task can be landed, and the status of ", task.id(), " is ",
        StatusWord(task), task.state() == v1::TASK_STATE_UNMERGED ? "; use `snodo task pull`" : "");
  }
  if (!std::ranges::contains(rules.mode().tools(), "merge")) {
    return FailedPrecondition(
        "the mode `", rules.mode().id(),
        "` does not hold `merge`; use `snodo mode change` to enter one that does");
  }
  if (rules.execution().delivery() == v1::DELIVERY_LEAVE_UNMERGED &&
      rules.mode().delivery() != v1::DELIVERY_UNSPECIFIED) {
    return FailedPrecondition("the mode `", rules.mode().id(),
                              "` leaves work on its branch; give it a `delivery`");
  }
  if (IsSeparated(task.rules(), "merge")) ABSL_RETURN_IF_ERROR(CheckIsAnother(draft, "land"));
  if (input.change.commit() != task.change().commit())
    return absl::AbortedError("the task has changed; try again");

  ABSL_RETURN_IF_ERROR(AdoptSettings(task, input.launch.settings));

  *task.mutable_handoff_rules() = rules;
  *task.mutable_change() = input.change;
  task.clear_landing();
  task.clear_retest();
  task.clear_tested_trees();
  v1::Checkout target = input.launch.checkout;
  target.set_subdirectory(task.checkout().subdirectory());
  *task.mutable_checkout() = std::move(target);
  draft.OpenJob();
  draft.Emit("mode_transition", {{"from_mode", task.rules().mode().id()},
                                 {"to_mode", rules.mode().id()},
                                 {"by", draft.context().person}});
  StartRound(draft, v1::STAGE_HANDOFF);
  return absl::OkStatus();
}

absl::Status Handle(Draft& draft, const input::LaneTurn& input) {
  v1::Task& task = draft.task();
  if (PlaceInLane(task) != LanePlace::kWaiting)
    return absl::AbortedError("the task is not waiting for its lane");
  v1::LanePosition& place = *task.mutable_lane();
  // What it was built on will never be the tip, and the answer to an offer says what is.
  if (!place.behind().empty() && !input.founded) DropSpeculation(draft);
  place.set_front(true);
  place.clear_behind();
  if (task.state() == v1::TASK_STATE_QUEUED) Offer(draft);
  return absl::OkStatus();
}

absl::Status Handle(Draft& draft, const input::Delivered& input) {
  v1::Task& task = draft.task();
  const v1::Change& change = CurrentChange(task);
  // A CLI may have moved the branch just as its offer lapsed, and the record must say so.
  const bool late =
      task.offered() &&
      (task.state() == v1::TASK_STATE_UNMERGED || task.state() == v1::TASK_STATE_QUEUED) &&
      input.commit == change.commit();
  if (!late) ABSL_RETURN_IF_ERROR(CheckOffered(task, input.commit));
  if (!input.warning.empty()) draft.Announce(v1::SEVERITY_WARN, Scrub(task, input.warning));
  task.clear_delivery_problem();
  draft.ClearQuestions();
  if (DestinationOf(task) == Destination::kOwnBranch) {
    NotePushed(draft, input);
    return absl::OkStatus();
  }
  draft.Emit("task_merged", {{"branch", task.branch()},
                             {"target_branch", task.checkout().branch()},
                             {"remote", TextOrNull(task.checkout().remote().url())},
                             {"base_sha", change.parent()},
                             {"merge_sha", change.commit()},
                             {"ungated", !IsTested(task)},
                             {"spec", Scrub(task, task.spec())}});
  draft.Announce(v1::SEVERITY_PASS,
                 absl::StrCat("Landed ", change.commit().substr(0, 10), " on ", Target(task),
                              IsTested(task) ? "" : " (ungated: no tests were run)"));
  draft.Rest(v1::TASK_STATE_LANDED);
  return absl::OkStatus();
}

absl::Status Handle(Draft& draft, const input::DeliveryRefused& input) {
  const v1::Task& task = draft.task();
  ABSL_RETURN_IF_ERROR(CheckOffered(task, input.commit));
  const std::string reason = Scrub(task, input.reason);
  draft.Emit("merge_failed_escalated", {{"branch", task.branch()}, {"error", reason}});
  LeaveUnmerged(draft, absl::StrCat(reason, "\nThen finish with: snodo task pull ", task.id()));
  return absl::OkStatus();
}

absl::Status Handle(Draft& draft, const input::TipMoved& input) {
  v1::Task& task = draft.task();
  ABSL_RETURN_IF_ERROR(CheckOffered(task, input.commit));
  task.clear_offer_expire_time();
  task.mutable_lane()->clear_set_aside();
  if (!input.conflicting_paths.empty()) {
    draft.Emit(
        "merge_conflict_escalated",
        {{"branch", task.branch()}, {"conflicting_paths", JsonArray(input.conflicting_paths)}});
    if (StartFixOfConflict(draft, input)) return absl::OkStatus();
    LeaveUnmerged(draft,
                  absl::StrCat("the change conflicts with ", Target(task), " in ",
                               ListPaths(input.conflicting_paths), "\n", ConflictRemedy(task)));
  } else if (input.landing.files().empty()) {
    // Its plan learns from this where the branch is.
    if (task.has_bundle()) *task.mutable_landing() = input.landing;
    draft.Emit("work_already_present", {{"commit", input.landing.parent()}});
    draft.Announce(v1::SEVERITY_PASS,
                   absl::StrCat("Passed; ", Target(task), " already holds this change"));
    draft.Rest(v1::TASK_STATE_COMPLETED);
  } else {
    *task.mutable_landing() = input.landing;
    draft.Say(Target(task), " has moved; checking the change on top of ",
              input.landing.parent().substr(0, 10));
    StartRound(draft, v1::STAGE_RETEST);
  }
  return absl::OkStatus();
}

absl::Status Handle(Draft& draft, const input::Redeliver& input) {
  v1::Task& task = draft.task();
  if (task.state() != v1::TASK_STATE_UNMERGED) {
    return FailedPrecondition("only an unmerged task can be delivered again, and the status of ",
                              task.id(), " is ", StatusWord(task));
  }
  draft.OpenJob();
  if (!input.checkout_path.empty()) task.mutable_checkout()->set_path(input.checkout_path);
  draft.Emit("task_requeued", {{"branch", task.branch()}});
  SendOff(draft);
  return absl::OkStatus();
}

absl::Status LapseOffer(Draft& draft) {
  const v1::Task& task = draft.task();
  if (!task.has_offer_expire_time() || draft.context().now < FromProto(task.offer_expire_time())) {
    return absl::AbortedError("nothing is due");
  }
  LeaveUnmerged(
      draft, "no snodo command was following the task\nFinish with: snodo task pull " + task.id());
  return absl::OkStatus();
}

}  // namespace snodo
