#include <deque>

#include "cli/commands/commands.h"
#include "cli/flow/follow.h"
#include "cli/flow/recon.h"
#include "cli/flow/views.h"
#include "cli/plans/running.h"
#include "cli/shell/terminal.h"

namespace snodo {
namespace {

Outcome ReconLogs(const ConnectedProject& open, const Args& args) {
  v1::Recon named;
  named.set_project_id(open.project.id);
  named.set_id(args.Text("ID"));
  ABSL_ASSIGN_OR_RETURN(const v1::Recon recon, WatchRecon(open.client, named, /*snapshot=*/true));
  if (!args.json()) Print("Question: " + recon.query());
  return ShowRecon(open.client, recon, !args.Has("--watch"), args);
}

Outcome Logs(const Args& args) {
  if (args.json() && args.Has("--watch"))
    return UsageError("--json cannot be combined with --watch");
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  if (args.Text("ID").starts_with("rec_")) return ReconLogs(open, args);
  if (const auto plan = PlanOfJob(open, args.Text("ID"))) {
    if (args.Has("--watch")) return WatchPlan(open, *plan, args);
    if (!args.json()) Board(Board::Style::kLines, "").Show(*plan);
    return args.Show(RunJson(*plan), "");
  }
  ABSL_ASSIGN_OR_RETURN(const v1::Task found, open.GetTask(args.Text("ID")));
  const std::string job_id = FindJob(found, args.Text("ID")).id();
  const size_t tail = args.Number("--tail", INT32_MAX);

  // Lines are held until the log has caught up, so that only the last `tail` of them are shown.
  std::deque<v1::Progress> held;
  bool caught_up = false;
  const auto flush = [&] {
    for (; !args.json() && !held.empty(); held.pop_front())
      Print(FormatProgress(held.front(), args.Has("--verbose")), held.front().severity());
  };
  const absl::StatusOr<v1::Task> task = WatchTask(
      open.client, found.id(),
      {.on_line =
           [&](const v1::Progress& line) {
             if (line.job_id() != job_id ||
                 (args.Text("--stream") == "stderr" && line.severity() <= v1::SEVERITY_PASS))
               return;
             held.push_back(line);
             if (caught_up) flush();
             if (held.size() > tail) held.pop_front();
           },
       .on_task =
           [&](const v1::Task& now) {
             caught_up = true;
             flush();
             return !FindJob(now, job_id).has_end_time();
           },
       .snapshot = !args.Has("--watch")});
  if (absl::IsCancelled(task.status())) {
    PrintError("\nDetached; the job goes on.");
    return kInterruptedCode;
  }
  ABSL_RETURN_IF_ERROR(task.status());
  Json fields = JobJson(FindJob(*task, job_id));
  fields.update({{"id", job_id},
                 {"kind", "job"},
                 {"totals",
                  {{"input_tokens", fields["usage"]["prompt_tokens"]},
                   {"output_tokens", fields["usage"]["completion_tokens"]}}},
                 {"by_role", fields["usage"]["by_role"]},
                 {"lines", JsonArray(held, [](const v1::Progress& line) { return line.text(); })}});
  return args.Show(fields, "");
}

}  // namespace

Command LogsCommand() {
  return {.name = "logs",
          .help = "Print a job's log, or a recon's answers",
          .options = {{"ID", kRequired, "A job, a task for its latest job, or a recon"},
                      {"--watch,-w", kFlag, "Follow it to the end. Ctrl-C only detaches"},
                      {"--tail,-n", kNumber, "Only the last N lines so far"},
                      {"--stream,-s",
                       kText,
                       "stderr keeps only warnings and errors",
                       {"stdout", "stderr"}}},
          .run = Logs,
          .schema = "logs"};
}

}  // namespace snodo
