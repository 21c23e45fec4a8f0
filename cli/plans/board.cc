#include "cli/plans/board.h"

#include "cli/flow/views.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/plan.h"
#include "common/task/task.h"

namespace snodo {
namespace {

v1::Severity SeverityOf(v1::PlanStatus status) {
  if (status <= v1::PLAN_STATUS_IN_PROGRESS) return v1::SEVERITY_UNSPECIFIED;
  if (status == v1::PLAN_STATUS_UNMERGED) return v1::SEVERITY_WARN;
  return status == v1::PLAN_STATUS_COMPLETED ? v1::SEVERITY_PASS : v1::SEVERITY_BLOCKER;
}

std::vector<std::string> Summary(const v1::Plan& plan) {
  std::vector<int> total(plan.waves_size() + 1);
  std::vector<int> done(plan.waves_size() + 1);
  std::vector<std::string> lines = {"", ""};
  for (const v1::PlanEntry& entry : plan.entries()) {
    ++total[entry.wave()];
    if (entry.status() == v1::PLAN_STATUS_COMPLETED) ++done[entry.wave()];
    if (entry.status() == v1::PLAN_STATUS_IN_PROGRESS)
      lines.push_back(absl::StrCat("  [~] ", entry.key(), ": ", entry.detail()));
  }
  lines[1] = plan.name() + ":";
  for (int wave = std::max(1, plan.current_wave() - 2); wave <= plan.waves_size(); ++wave)
    absl::StrAppend(&lines[1], wave == plan.current_wave() ? "  > wave " : "  wave ", wave, " ",
                    done[wave], "/", total[wave]);
  return lines;
}

}  // namespace

std::string TaskLine(const v1::PlanEntry& entry, const std::string& detail) {
  const v1::PlanStatus status = entry.status();
  const char* mark = status == v1::PLAN_STATUS_COMPLETED     ? "[+] "
                     : status == v1::PLAN_STATUS_IN_PROGRESS ? "[~] "
                     : status == v1::PLAN_STATUS_PENDING     ? "[ ] "
                                                             : "[!] ";
  return absl::StrCat(
      mark, entry.key(), ": ", Word(status),
      detail.empty() ? "" : Hang(absl::StrCat("\n", entry.task_id(), ": ", detail), 6));
}

Json RunJson(const v1::Plan& plan) {
  Json tasks = Json::array();
  for (const v1::PlanEntry& entry : plan.entries()) {
    if (entry.wave() == 0) continue;
    tasks.push_back({{"id", entry.key()},
                     {"wave", entry.wave()},
                     {"status", Word(entry.status())},
                     {"task_id", TextOrNull(entry.task_id())},
                     {"detail", TextOrNull(entry.detail())}});
  }
  return {{"plan", plan.name()},
          {"job_id", plan.run_id()},
          {"status", IsRunning(plan) ? "running" : Word(plan.phase())},
          {"started_at", TimeJson(plan.start_time())},
          {"ended_at", TimeJson(plan.end_time())},
          {"branch", plan.branch()},
          {"commit", plan.integration().tip()},
          {"change_request_url", TextOrNull(plan.integration().publication().request_url())},
          {"problems", JsonArray(plan.problems())},
          {"tasks", tasks}};
}

void Board::Say(const std::string& line, v1::Severity severity) {
  if (!watched()) return;
  Clear();
  (style_ == Style::kLinesOnStderr ? PrintError : Print)(prefix_ + line, severity);
}

void Board::Clear() const {
  if (style_ == Style::kLive) ShowStanding({});
}

void Board::ShowTasks(const v1::Plan& plan) {
  for (const v1::PlanEntry& entry : plan.entries()) {
    const std::pair state(entry.task_id(), entry.task_revision());
    if (entry.run_id() != plan.run_id() || entry.task_id().empty() ||
        std::exchange(printed_[entry.key()], state) == state)
      continue;
    const bool busy = entry.status() == v1::PLAN_STATUS_IN_PROGRESS;
    if (busy && style_ == Style::kLive) continue;
    Say("  " + TaskLine(entry, busy ? "" : entry.detail()) +
            (busy ? " (" + entry.task_id() + ")" : ""),
        SeverityOf(entry.status()));
  }
}

void Board::Show(const v1::Plan& plan) {
  // A wave's first line goes before its tasks', and whatever else is new after them.
  const auto say_log = [&](bool only_openings) {
    for (; lines_shown_ < plan.log_size(); ++lines_shown_) {
      const v1::Progress& line = plan.log(lines_shown_);
      if (only_openings && line.severity() != v1::SEVERITY_UNSPECIFIED) return;
      Say(Hang(line.text(), 4), line.severity());
    }
  };
  say_log(/*only_openings=*/true);
  ShowTasks(plan);
  say_log(/*only_openings=*/false);
  if (style_ == Style::kLive)
    ShowStanding(IsRunning(plan) ? Summary(plan) : std::vector<std::string>());
}

}  // namespace snodo
