// Sessions, waves, tasks, jobs and a log, each narrowed by the choice in the one before.
#include "cli/dashboard/panels.h"
#include "cli/dashboard/rows.h"
#include "cli/flow/follow.h"
#include "cli/flow/views.h"
#include "common/base/text.h"
#include "common/protocol/words.h"

namespace snodo::dashboard {
namespace {

constexpr std::string_view kAll = "*";

// A plan's tasks go together, whatever the classifier made of them.
std::string WaveOf(const v1::Task& task) {
  return task.has_plan() ? "plan " + task.plan().plan() : task.classification().wave_id();
}

std::string ChooseSession(Sources& sources, Page& page) {
  List list = SessionList(sources.Sessions());
  list.rows.insert(list.rows.begin(), {std::string(kAll), {{"All sessions"}}});
  const std::string chosen = page.Add(std::move(list)).chosen();
  return chosen == kAll ? "" : chosen;
}

// Those of the tasks that have been read.
List WaveList(const TaskList& read, const std::string& session) {
  List list{.title = "Waves", .subject = session, .rows = {{std::string(kAll), {{"All waves"}}}}};
  std::set<std::string> seen = {""};
  for (const v1::Task& task : read.tasks) {
    const std::string wave = WaveOf(task);
    if (!seen.insert(wave).second) continue;
    const v1::Classification& kind = task.classification();
    Row& row = list.rows.emplace_back(Row{wave, {{wave}}});
    if (!task.has_plan())
      row.cells.push_back(
          {kind.feature_description().empty() ? kind.task_summary() : kind.feature_description()});
  }
  return list;
}

std::string ChooseTask(Sources& sources, Page& page, const Answer<TaskList>& read,
                       const std::string& session, const std::string& wave) {
  List list{.title = "Tasks",
            .subject = session + " " + wave,
            .if_empty = read.Absence(kNoTasks),
            .has_more = read->has_more,
            .follows_top = true};
  for (const v1::Task& task : read->tasks) {
    if (wave == kAll || wave == WaveOf(task)) list.rows.push_back(TaskRow(task));
  }
  const ListPane& pane = page.Add(std::move(list));
  if (pane.is_at_end()) sources.ReadOn(*read);
  return pane.chosen();
}

List JobList(const Answer<TaskLog>& log) {
  List list{.title = "Jobs", .subject = log->task.id(), .follows_top = true};
  for (const v1::Job& job : log->task.jobs()) {
    const Tone tone = !job.has_end_time()    ? Tone::kAccent
                      : ExitCodeOf(job) == 0 ? Tone::kGood
                                             : Tone::kWarn;
    list.rows.insert(list.rows.begin(),
                     {job.id(), {{job.id()}, {Word(job.status()), tone}, Age(job.start_time())}});
  }
  return list;
}

Text LogText(const Answer<TaskLog>& log, const std::string& job_id) {
  Text text{.title = "Log", .subject = job_id, .if_empty = log.Absence(""), .follows_end = true};
  for (const v1::Progress& line : log->lines) {
    if (line.job_id() == job_id)
      text.Add(FormatProgress(line, /*with_time=*/false), ToneOf(line.severity()));
  }
  if (!log->waiting_reason.empty()) text.Add(log->waiting_reason, Tone::kWarn);
  if (job_id.empty()) return text;
  const v1::Job& job = FindJob(log->task, job_id);
  if (!job.has_end_time()) return text;
  UsageTotals usage;
  usage.Add(job.usage());
  text.Add(absl::StrCat("Took ", absl::FormatDuration(Elapsed(job)),
                        job.usage().empty()
                            ? ""
                            : absl::StrCat("; tokens ", usage.Tokens(), "; cost ", usage.Cost())),
           Tone::kFaint);
  return text;
}

}  // namespace

void ShowCockpit(Sources& sources, Page& page) {
  page.AddBand(5);
  const std::string session = ChooseSession(sources, page);
  const Answer<TaskList> tasks = sources.Tasks(session);
  const std::string wave = page.Add(WaveList(*tasks, session)).chosen();
  page.AddBand(7);
  const std::string task_id = ChooseTask(sources, page, tasks, session, wave);
  page.AddBand(9);
  const Answer<TaskLog> log = task_id.empty() ? Answer<TaskLog>::None() : sources.Log(task_id);
  const std::string job_id = page.Add(JobList(log), 3).chosen();
  page.Add(LogText(log, job_id), 5);
}

}  // namespace snodo::dashboard
