#include "cli/commands/commands.h"
#include "cli/flow/follow.h"
#include "cli/flow/launch.h"
#include "cli/flow/views.h"
#include "cli/plans/claims.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/payload.h"
#include "common/task/task.h"

namespace snodo {
namespace {

constexpr int kDiffLinesShown = 2000;

Json PendingJson(const v1::Task& task) {
  return {{"task_id", task.id()},
          {"spec", task.spec()},
          {"decisions", JsonArray(task.pending_decisions(), QuestionJson)}};
}

std::string Describe(const v1::PendingDecision& question) {
  std::string text =
      question.proposed_model().empty()
          ? absl::StrCat(question.approvals_wanted() > 0 ? "" : "warn ", question.validator_id(),
                         ": ", question.finding())
          : absl::StrCat("set_model ", question.scope(), ": ", question.proposed_model());
  if (!question.proposal_reason().empty() || question.proposed_ruling() != v1::RULING_UNSPECIFIED) {
    absl::StrAppend(&text, "\nAn agent proposes ",
                    question.proposed_model().empty() ? Word(question.proposed_ruling()) : "this",
                    ": ", question.proposal_reason());
  }
  return text;
}

absl::StatusOr<std::vector<v1::Task>> ListPending(const ConnectedProject& open) {
  std::vector<v1::Task> tasks;
  v1::ListTasksRequest request;
  request.set_with_pending_decisions(true);
  ABSL_RETURN_IF_ERROR(ForEachTask(open, request, [&](const v1::Task& task) {
    tasks.push_back(task);
    return true;
  }));
  return tasks;
}

// The etag ties the ruling to the questions, and so to the commit, that were shown.
absl::StatusOr<v1::Task> Decide(const ConnectedProject& open, const v1::Task& shown,
                                v1::Ruling ruling, const Args& args) {
  auto request = RequestFor<v1::DecideTaskRequest>(shown);
  request.set_decision_etag(shown.decision_etag());
  request.set_ruling(ruling);
  request.set_justification(args.Text("--reason"));
  // Once the change is judged, nothing that follows calls a model.
  const bool calls_models =
      shown.stage() == v1::STAGE_PROPOSAL || shown.state() != v1::TASK_STATE_ESCALATED;
  if (ruling == v1::RULING_PROCEED && calls_models && !open.client.team()) {
    RunRequest run = Continuing(shown, CurrentRules(shown));
    run.judges_only = shown.has_handoff_rules() || shown.has_imported() || shown.has_inquiry();
    for (const v1::PendingDecision& question : shown.pending_decisions()) {
      if (!question.scope().empty())
        run.model_overrides[question.scope()] = question.proposed_model();
    }
    ABSL_RETURN_IF_ERROR(ChooseSettings(run, shown.checkout().path(), *request.mutable_settings(),
                                        *request.mutable_credentials()));
  }
  if (ruling == v1::RULING_PROCEED)
    ABSL_RETURN_IF_ERROR(AddRemoteAccess(open, shown, *request.mutable_credentials()));
  ABSL_ASSIGN_OR_RETURN(const auto response, open.client.Call(&TaskStub::DecideTask, request));
  return response.task();
}

Outcome List(const ConnectedProject& open, const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<v1::Task> tasks, ListPending(open));
  if (args.Has("--reject-all")) {
    for (const v1::Task& task : tasks)
      ABSL_RETURN_IF_ERROR(Decide(open, task, v1::RULING_REJECT, args).status());
    return args.Show({{"rejected", JsonArray(tasks, PendingJson)}},
                     absl::StrCat("Rejected the decisions of ", Count(tasks.size(), "task"), "."));
  }
  std::vector<std::vector<std::string>> rows = {{"TASK", "TYPE", "QUESTION"}};
  for (const v1::Task& task : tasks) {
    for (const v1::PendingDecision& question : task.pending_decisions()) {
      rows.push_back({task.id(), TextMember(QuestionJson(question), "type"),
                      FirstLine(Describe(question), 90)});
    }
  }
  const std::vector<Claim> claims = ListClaims(open.project.root);
  for (const Claim& claim : claims) {
    rows.push_back({claim.task_id, "complete",
                    absl::StrCat("An agent says that ", FirstLine(claim.who, 40),
                                 " finished it. To confirm: ", claim.Command())});
  }
  return args.Show({{"pending", JsonArray(tasks, PendingJson)},
                    {"claims", JsonArray(claims, std::mem_fn(&Claim::ToJson))}},
                   Table(rows, "No decisions are pending."));
}

absl::Status Present(const ConnectedProject& open, const v1::Task& task, const Args& args) {
  std::string text = absl::StrCat("Task ", task.id(), "\n  ", Hang(task.spec(), 2), "\n");
  if (!task.rewrite().authored().empty())
    absl::StrAppend(&text, "\nReworded as\n  ", Hang(task.rewrite().authored(), 2), "\n");
  if (task.state() == v1::TASK_STATE_ESCALATED && task.stage() != v1::STAGE_PROPOSAL) {
    ABSL_ASSIGN_OR_RETURN(const v1::GetTaskDiffResponse diff,
                          FetchDiff(open.client, task, kDiffLinesShown));
    if (diff.commit() != CurrentChange(task).commit())
      return absl::AbortedError("the task changed while it was being read; run this again");
    absl::StrAppend(&text, "\nCommit ", diff.commit(), "\n", diff.diff());
  }
  absl::StrAppend(&text, "\nTo decide");
  for (const v1::PendingDecision& question : task.pending_decisions())
    absl::StrAppend(&text, "\n  ", Hang(Describe(question), 4));
  (args.json() ? PrintError : Print)(text, v1::SEVERITY_UNSPECIFIED);
  return absl::OkStatus();
}

Outcome Authorize(const Args& args) {
  if (args.Has("--yes") && (args.Has("--reject-all") || !args.Has("TASK")))
    return UsageError("--yes approves one task: name it, and leave out --reject-all");
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  if (!args.Has("TASK")) return List(open, args);
  ABSL_ASSIGN_OR_RETURN(const v1::Task shown, open.GetTask(args.Text("TASK")));
  if (shown.pending_decisions().empty()) {
    return FailedPrecondition(
        shown.id(), " (", StatusWord(shown),
        ") has no pending decision. Only warnings can be authorised, never a blocker or an error");
  }
  if (args.Has("--commit") && (args.Text("--commit").size() < 7 ||
                               !CurrentChange(shown).commit().starts_with(args.Text("--commit")))) {
    return absl::AbortedError(absl::StrCat("the approval is stale: the task's commit is not ",
                                           args.Text("--commit"), "; review it again"));
  }
  ABSL_RETURN_IF_ERROR(Present(open, shown, args));
  const std::string answer = args.Has("--yes") ? "y"
                             : args.Has("--reject-all")
                                 ? "r"
                                 : Ask("Sign it (y), leave it (N) or reject it (r)? [y/N/r]");
  const bool proceed = answer == "y" || answer == "yes";
  Json fields = PendingJson(shown);
  if (!proceed && answer != "r" && answer != "reject") {
    fields["error"] = "left undecided";
    return args.Show(fields, "Left undecided.", 1);
  }
  ABSL_ASSIGN_OR_RETURN(
      const v1::Task task,
      Decide(open, shown, proceed ? v1::RULING_PROCEED : v1::RULING_REJECT, args));
  if (proceed && shown.state() == v1::TASK_STATE_ESCALATED) return FollowTask(open, task, args);
  fields["decision"] = proceed ? "proceed" : "reject";
  return args.Show(fields, proceed ? "Signed." : "Rejected.");
}

}  // namespace

Command AuthorizeCommand() {
  return {
      "authorize",
      "List the decisions that wait for a person, or make one",
      {{"TASK", kArgument, "The task to decide"},
       {"--yes,-y", kFlag, "Sign without asking"},
       {"--reject-all", kFlag, "Reject the task's decisions, or with no task all of the project's"},
       {"--commit", kText, "Refuse unless the task's commit is still this one"},
       {"--reason", kText, "Your justification, for the record"}},
      Authorize};
}

}  // namespace snodo
