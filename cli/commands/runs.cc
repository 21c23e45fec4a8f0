#include "cli/commands/commands.h"
#include "cli/flow/views.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "common/task/task.h"

namespace snodo {
namespace {

Outcome Runs(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ConnectedProject open, ConnectedProject::Open());
  Json runs = Json::array();
  std::vector<std::vector<std::string>> rows = {
      {"JOB", "ENDED", "TOOK", "TOKENS", "COST", "OUTCOME"}};
  ABSL_RETURN_IF_ERROR(ForEachJob(open, [&](const v1::Job& job) {
    if (!job.has_end_time()) return true;
    UsageTotals usage;
    usage.Add(job.usage());
    if (args.json()) runs.push_back(JobJson(job));
    rows.push_back({job.id(), LocalTime(FromProto(job.end_time())),
                    absl::FormatDuration(Elapsed(job)), usage.Tokens(), usage.Cost(),
                    FirstLine(job.outcome(), 50)});
    return !IsFull(args, rows.size() - 1);
  }));
  return args.Show({{"project_root", open.project.root.native()}, {"runs", runs}},
                   Table(rows, "No run has finished yet."));
}

}  // namespace

Command RunsCommand() {
  return {"runs", "List finished runs, with what they used", {LimitOption()}, Runs};
}

}  // namespace snodo
