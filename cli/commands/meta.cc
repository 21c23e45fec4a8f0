#include "cli/commands/commands.h"
#include "cli/flow/views.h"
#include "common/base/text.h"
#include "common/protocol/words.h"

namespace snodo {
namespace {

Outcome Meta(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const v1::Task task, open.GetTask(args.Text("ID")));
  const v1::Job& last = FindJob(task, args.Text("ID"));
  UsageTotals usage;
  absl::Duration elapsed;
  for (const v1::Job& job : task.jobs()) {
    if (args.Text("ID") != task.id() && &job != &last) continue;
    usage.Add(job.usage());
    elapsed += Elapsed(job);
  }
  std::string text =
      absl::StrCat("Status:    ", Word(last.status()),
                   "\nDuration:  ", absl::FormatDuration(elapsed), "\nTokens:    ", usage.Tokens());
  for (const v1::Usage& entry : usage.entries()) {
    absl::StrAppend(&text, "\n  ", entry.role(), entry.validator_id().empty() ? "" : " ",
                    entry.validator_id(), " (", entry.model(), "): ", DescribeTokens(entry), ", ",
                    Count(entry.calls(), "call"),
                    entry.priced_calls() == entry.calls() ? ", " + DescribeCost(entry) : "");
  }
  absl::StrAppend(&text, "\nCost:      ", usage.Cost(),
                  last.outcome().empty() ? "" : "\nOutcome:   " + last.outcome());
  return args.Show({{"id", args.Text("ID")},
                    {"task_id", task.id()},
                    {"status", Word(last.status())},
                    {"duration_seconds", absl::ToDoubleSeconds(elapsed)},
                    {"usage", usage.ToJson()},
                    {"outcome", TextOrNull(last.outcome())}},
                   text);
}

}  // namespace

Command MetaCommand() {
  return {"meta",
          "Show the time, tokens and cost of a job, or of all a task's jobs",
          {{"ID", kRequired, "A job or a task"}},
          Meta};
}

}  // namespace snodo
