#include "cli/commands/commands.h"
#include "cli/flow/views.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/payload.h"
#include "common/task/task.h"

namespace snodo {
namespace {

constexpr int kDefaultDiffLines = 300;

void AppendRound(std::string_view heading, const v1::Round& round, std::string& text) {
  if (round.verdicts().empty()) return;
  absl::StrAppend(&text, "\n\n", heading,
                  round.has_tally() ? ": " + round.tally().justification() : "");
  for (const v1::Verdict& verdict : round.verdicts()) {
    const std::string word = verdict.error() ? "error" : Word(verdict.severity());
    absl::StrAppend(&text, "\n  ", word.empty() ? "awaiting" : word, " ", verdict.validator_id(),
                    verdict.authorized() ? " (authorised)" : "", word.empty() ? "" : ": ",
                    Hang(verdict.justification(), 4));
  }
}

std::string Describe(const v1::Task& task) {
  std::string text =
      absl::StrCat("Task:    ", task.id(), task.mock() ? " (mock)" : "",
                   "\nStatus:  ", StatusWord(task), "\nMode:    ", CurrentRules(task).mode().id(),
                   task.branch().empty() ? "" : "\nBranch:  ", task.branch());
  if (task.has_change()) {
    const v1::Change& change = CurrentChange(task);
    absl::StrAppend(&text, "\nCommit:  ", change.commit(), " (", Count(change.files_size(), "file"),
                    ", +", change.insertions(), " -", change.deletions(), ")");
  }
  if (task.has_halt())
    absl::StrAppend(&text, "\nReason:  ", Hang(task.halt().reason(), 9),
                    "\nNext:    ", Hang(task.halt().hint(), 9));
  if (!task.delivery_problem().empty())
    absl::StrAppend(&text, "\nReason:  ", Hang(task.delivery_problem(), 9));
  if (!IsAtRest(task))
    absl::StrAppend(&text, "\nFollow:  snodo logs ", task.jobs().rbegin()->id(), " --watch");
  absl::StrAppend(&text, "\n\nSpec\n  ", Hang(task.spec(), 2));
  if (!task.rewrite().authored().empty())
    absl::StrAppend(&text, "\n\nReworded as\n  ", Hang(task.rewrite().authored(), 2));
  for (const std::string& spec : task.superseded_specs())
    absl::StrAppend(&text, "\n\nSuperseded spec\n  ", Hang(spec, 2));
  AppendRound("Before execution", task.proposal(), text);
  AppendRound("After execution", task.review(), text);
  AppendRound("At the hand-off", task.handoff(), text);
  AppendRound("On the moved branch", task.retest(), text);
  absl::StrAppend(&text, "\n\nRuns");
  for (const v1::Job& job : task.jobs()) {
    absl::StrAppend(&text, "\n  ", job.id(), "  ", LocalTime(FromProto(job.start_time())), "  ",
                    job.outcome().empty() ? Word(job.status()) : FirstLine(job.outcome(), 80));
  }
  return text;
}

Json TaskJson(const v1::Task& task) {
  Json failure;
  if (task.has_halt()) {
    v1::Round failures;
    *failures.mutable_verdicts() = task.attempts().rbegin()->failures();
    failure = {{"attempt", task.attempts_size()},
               {"reason", task.halt().reason()},
               {"failed_validators", VerdictsJson(failures)}};
  }
  Json fields = {{"task_id", task.id()},
                 {"session_id", task.session_id()},
                 {"mode", CurrentRules(task).mode().id()},
                 {"status", StatusWord(task)},
                 {"branch", task.branch()},
                 {"halt", IsAtRest(task) ? HaltPayload(task) : Json()},
                 {"failure", failure},
                 {"spec", task.spec()},
                 {"superseded_specs", JsonArray(task.superseded_specs())},
                 {"flow_type", TextOrNull(task.classification().flow_type())},
                 {"wave_id", TextOrNull(task.classification().wave_id())},
                 {"pending_decisions", JsonArray(task.pending_decisions(), QuestionJson)},
                 {"review", TextOrNull(Word(task.review_verdict()))},
                 {"runs", JsonArray(task.jobs(), JobJson)}};
  if (!IsAtRest(task))
    fields["watch"] = absl::StrCat("snodo logs ", task.jobs().rbegin()->id(), " --watch");
  return fields;
}

Outcome ShowTask(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const v1::Task task, open.GetTask(args.Text("ID")));
  Json fields = TaskJson(task);
  std::string text = Describe(task);
  if (args.Has("--diff")) {
    ABSL_ASSIGN_OR_RETURN(
        const v1::GetTaskDiffResponse diff,
        FetchDiff(open.client, task, args.Number("--max-diff-lines", kDefaultDiffLines)));
    fields.update(
        {{"diff", TextOrNull(diff.diff())}, {"diff_omitted_lines", diff.omitted_lines()}});
    absl::StrAppend(&text, "\n\n", diff.diff().empty() ? "The task has no change." : diff.diff());
  }
  return args.Show(fields, text);
}

}  // namespace

Command TaskShowCommand() {
  return {.name = "show",
          .help = "Show a task's outcome, verdicts, spec and runs",
          .options = {{"ID", kRequired, "The task"},
                      {"--diff", kFlag, "Show its change too"},
                      {"--max-diff-lines", kNumber, "Default 300; 0 for all"}},
          .run = ShowTask,
          .schema = "task"};
}

}  // namespace snodo
