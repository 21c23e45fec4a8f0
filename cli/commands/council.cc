#include "cli/commands/commands.h"
#include "cli/flow/council_views.h"
#include "cli/flow/follow.h"
#include "cli/flow/views.h"
#include "cli/shell/input.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/deliberation.h"
#include "common/task/task.h"

namespace snodo {
namespace {

Outcome ShowResult(const v1::Deliberation& deliberation, const Args& args) {
  Json fields = DeliberationJson(deliberation);
  if (!IsDecided(deliberation)) fields["error"] = deliberation.error();
  return args.Show(fields, "\n" + DescribeResult(deliberation), IsDecided(deliberation) ? 0 : 1);
}

Outcome Implement(const GovernedProject& open, const v1::Deliberation& deliberation,
                  const Args& args) {
  const absl::StatusOr<v1::Task> task = ImplementDecision(open, deliberation);
  if (task.ok()) return FollowTask(open, *task, args);
  return IsDecided(deliberation)
             ? Annotate(task.status(),
                        absl::StrCat("the decision stands (`snodo council implement ",
                                     deliberation.id(), "` takes it up)"))
             : task.status();
}

Outcome Follow(const GovernedProject& open, const v1::Deliberation& started, const Args& args) {
  const auto print = args.json() ? PrintError : Print;
  print(DescribeSeats(started), v1::SEVERITY_UNSPECIFIED);
  const absl::StatusOr<v1::Deliberation> ended = ShowLive(open, started, args.json());
  if (absl::IsCancelled(ended.status())) {
    if (args.Has("--implement"))
      PrintError("Implement it: snodo council implement " + started.id());
    return args.Show({{"id", started.id()}, {"error", "interrupted"}}, "", kInterruptedCode);
  }
  ABSL_RETURN_IF_ERROR(ended.status());
  if (!args.Has("--implement") || !IsDecided(*ended)) return ShowResult(*ended, args);
  print("\n" + DescribeResult(*ended) + "\n", v1::SEVERITY_UNSPECIFIED);
  return Implement(open, *ended, args);
}

Outcome RunCouncil(const Args& args) {
  v1::StartDeliberationRequest request;
  ABSL_ASSIGN_OR_RETURN(*request.mutable_problem(), ReadSpec(args.Text("PROBLEM")));
  request.set_initiator(ToUtf8(args.Text("--initiator")));
  for (const std::string& name : SplitList(args.Text("--with")))
    request.add_participants(ToUtf8(name));
  request.set_to_implement(args.Has("--implement"));
  ABSL_ASSIGN_OR_RETURN(const GovernedProject open, GovernedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const v1::Deliberation started, StartDeliberation(open, request));
  return Follow(open, started, args);
}

Outcome Resume(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const GovernedProject open, GovernedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const v1::Deliberation stopped, GetDeliberation(open, args.Text("ID")));
  ABSL_ASSIGN_OR_RETURN(const v1::Deliberation resumed, ResumeDeliberation(open, stopped));
  return Follow(open, resumed, args);
}

Outcome ImplementLater(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const GovernedProject open, GovernedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const v1::Deliberation deliberation,
                        GetDeliberation(open, args.Text("ID")));
  return Implement(open, deliberation, args);
}

Outcome CancelCouncil(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const v1::Deliberation cancelled,
                        CancelDeliberation(open, args.Text("ID")));
  return args.Show(DeliberationSummaryJson(cancelled), "Cancelled " + cancelled.id() + ".");
}

Outcome ListDeliberations(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  v1::ListDeliberationsRequest request;
  request.set_project_id(open.project.id);
  Json listed = Json::array();
  std::vector<std::vector<std::string>> rows = {
      {"ID", "STARTED", "STATUS", "PARTICIPANTS", "PROBLEM"}};
  ABSL_RETURN_IF_ERROR(open.client.ForEachPage(
      &CouncilStub::ListDeliberations, request, [&](const v1::ListDeliberationsResponse& page) {
        for (const v1::Deliberation& deliberation : page.deliberations()) {
          if (IsFull(args, listed.size())) return false;
          listed.push_back(DeliberationSummaryJson(deliberation));
          rows.push_back({deliberation.id(), LocalTime(FromProto(deliberation.create_time())),
                          Word(deliberation.status()), ListPaths(NamesOf(deliberation)),
                          FirstLine(deliberation.problem(), 60)});
        }
        return !IsFull(args, listed.size());
      }));
  return args.Show({{"deliberations", listed}},
                   Table(rows, "No deliberations yet; start one with `snodo council run`."));
}

absl::Status AddExchanges(const ConnectedProject& open, v1::Deliberation& deliberation) {
  v1::ReadTranscriptRequest request;
  request.set_project_id(open.project.id);
  request.set_deliberation_id(deliberation.id());
  return open.client.Retry([&] {
    return open.client.Read(&CouncilStub::ReadTranscript, v1::ReadTranscriptRequest(request),
                            [&](const v1::ReadTranscriptResponse& response) {
                              if (request.skip() < deliberation.statements_size())
                                *deliberation.mutable_statements(request.skip()) =
                                    response.statement();
                              request.set_skip(request.skip() + 1);
                              return absl::OkStatus();
                            });
  });
}

Outcome ShowDeliberation(const Args& args) {
  if (args.Has("--watch") && args.Has("--prompts"))
    return UsageError("--prompts cannot be combined with --watch");
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  ABSL_ASSIGN_OR_RETURN(v1::Deliberation deliberation, GetDeliberation(open, args.Text("ID")));
  if (args.Has("--prompts")) ABSL_RETURN_IF_ERROR(AddExchanges(open, deliberation));
  std::string text =
      absl::StrCat(DescribeSeats(deliberation), "\n\nProblem\n  ", Hang(deliberation.problem(), 2));
  for (const v1::Statement& statement : deliberation.statements()) {
    absl::StrAppend(&text, "\n\n", DescribeStatement(statement));
    for (const v1::Exchange& exchange : statement.exchanges())
      absl::StrAppend(&text, "\n\n  Prompt\n    ", Hang(exchange.prompt(), 4), "\n  Reply\n    ",
                      Hang(exchange.reply(), 4));
  }
  if (!args.Has("--watch"))
    return args.Show(DeliberationJson(deliberation), text + "\n\n" + DescribeResult(deliberation));
  if (!args.json()) Print(text);
  const absl::StatusOr<v1::Deliberation> ended = ShowLive(open, deliberation, args.json());
  if (absl::IsCancelled(ended.status()))
    return args.Show({{"id", deliberation.id()}, {"error", "interrupted"}}, "", kInterruptedCode);
  ABSL_RETURN_IF_ERROR(ended.status());
  return ShowResult(*ended, args);
}

}  // namespace

Command CouncilCommand() {
  const Option id{"ID", kRequired, "A deliberation"};
  const Option implement{
      "--implement", kFlag,
      "Then make the decision a task: one participant codes, the others review, and you approve"};
  return {
      .name = "council",
      .help = "Have several agents decide a question as equals",
      .subcommands = {
          {"run",
           "Put a problem to the council. Exits 1 if it reaches no decision",
           {{"PROBLEM", kRequired, "What to decide, or - to read that from standard input"},
            {"--with", kText,
             "The participants, with commas between; by default all that are configured"},
            {"--initiator", kText, "The participant who raises it. That gives it no role"},
            implement},
           RunCouncil},
          {"list", "List deliberations, newest first", {LimitOption()}, ListDeliberations},
          {"show",
           "Print what was said and decided",
           {id,
            {"--watch,-w", kFlag, "Follow it to the end"},
            {"--prompts", kFlag, "With every prompt and raw reply"}},
           ShowDeliberation},
          {"resume",
           "Go on with one that failed or was cancelled, asking only those who have not answered",
           {id, implement},
           Resume},
          {"cancel", "Stop one that is running", {id}, CancelCouncil},
          {"implement", "Make a decision a task, as `run --implement` does", {id}, ImplementLater},
          CouncilServeCommand()}};
}

}  // namespace snodo
