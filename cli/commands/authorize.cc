#include "cli/commands/commands.h"
#include "cli/flow/council_views.h"
#include "cli/flow/decide.h"
#include "cli/flow/follow.h"
#include "cli/flow/views.h"
#include "cli/plans/claims.h"
#include "cli/shell/input.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "common/task/deliberation.h"
#include "common/task/payload.h"
#include "common/task/question.h"
#include "common/task/task.h"

namespace snodo {
namespace {

Json PendingJson(const v1::Task& task) {
  return {{"task_id", task.id()},
          {"spec", task.spec()},
          {"decisions", JsonArray(task.pending_decisions(), QuestionJson)},
          {"advice", AdviceJson(task)}};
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

Outcome ListQuestions(const ConnectedProject& open, const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<v1::Task> tasks, ListPending(open));
  if (args.Has("--reject-all")) {
    for (const v1::Task& task : tasks)
      ABSL_RETURN_IF_ERROR(Decide(open, task, v1::RULING_REJECT, args.Text("--reason")).status());
    return args.Show({{"rejected", JsonArray(tasks, PendingJson)}},
                     absl::StrCat("Rejected the decisions of ", Count(tasks.size(), "task"), "."));
  }
  std::vector<std::vector<std::string>> rows = {{"TASK", "TYPE", "QUESTION"}};
  for (const v1::Task& task : tasks) {
    for (const v1::PendingDecision& question : task.pending_decisions()) {
      rows.push_back({task.id(), TextMember(QuestionJson(question), "type"),
                      FirstLine(DescribeQuestion(question), 90)});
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

absl::Status PresentQuestions(const ConnectedProject& open, const v1::Task& task,
                              const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Review review, ReadReview(open.client, task));
  const std::string text = absl::StrCat(review.spec, review.diff.empty() ? "" : "\n", review.diff,
                                        "\n", review.questions);

  (args.json() ? PrintError : Print)(text, v1::SEVERITY_UNSPECIFIED);
  return absl::OkStatus();
}

// Returns the task with the advice attached.
absl::StatusOr<v1::Task> AskCouncil(const ConnectedProject& open, const v1::Task& task,
                                    const Args& args) {
  v1::StartDeliberationRequest request;
  request.set_advised_task_id(task.id());
  for (const std::string& name : SplitList(args.Text("--with")))
    request.add_participants(ToUtf8(name));
  ABSL_ASSIGN_OR_RETURN(const v1::Deliberation started, StartDeliberation(open, request));
  PrintError(DescribeSeats(started));
  ABSL_ASSIGN_OR_RETURN(const v1::Deliberation ended, ShowLive(open, started, /*aside=*/true));
  PrintError(IsDecided(ended) ? "" : "\n" + DescribeResult(ended) + "\n");
  ABSL_ASSIGN_OR_RETURN(v1::Task advised, open.GetTask(task.id()));
  if (advised.decision_etag() != task.decision_etag())
    return absl::AbortedError("the task changed while the council sat; run this again");
  return advised;
}

Outcome Authorize(const Args& args) {
  if (args.Has("--ask-council") &&
      (!args.Has("TASK") || args.Has("--yes") || args.Has("--reject-all")))
    return UsageError(
        "--ask-council advises you on one task: name it, and leave out --yes and --reject-all");
  if (args.Has("--with") && !args.Has("--ask-council"))
    return UsageError("--with needs --ask-council");
  if (args.Has("--yes") && (args.Has("--reject-all") || !args.Has("TASK")))
    return UsageError("--yes approves one task: name it, and leave out --reject-all");
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  if (!args.Has("TASK")) return ListQuestions(open, args);
  ABSL_ASSIGN_OR_RETURN(v1::Task shown, open.GetTask(args.Text("TASK")));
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
  if (args.Has("--ask-council")) {
    ABSL_ASSIGN_OR_RETURN(shown, AskCouncil(open, shown, args));
  }
  ABSL_RETURN_IF_ERROR(PresentQuestions(open, shown, args));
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
      Decide(open, shown, proceed ? v1::RULING_PROCEED : v1::RULING_REJECT, args.Text("--reason")));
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
       {"--ask-council", kFlag, "First have the council advise on it. You still decide"},
       {"--with", kText, "With --ask-council: the participants, with commas between"},
       {"--commit", kText, "Refuse unless the task's commit is still this one"},
       {"--reason", kText, "Your justification, for the record"}},
      Authorize};
}

}  // namespace snodo
