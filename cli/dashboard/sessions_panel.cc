// One session in detail: what the validators said, its tasks, its mode's agent, and a task's
// events.
#include "cli/dashboard/panels.h"
#include "cli/dashboard/rows.h"
#include "cli/record/event_text.h"
#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "common/task/task.h"

namespace snodo::dashboard {
namespace {

Text AgentText(const Answer<v1::ListAgentsResponse>& agents, const v1::Session* session) {
  Text text{.title = "Agent", .if_empty = agents.Absence("")};
  for (const v1::Agent& agent : agents->agents()) {
    if (session == nullptr || agent.mode() != session->mode()) continue;
    text.Add(agent.id());
    text.Add(Count(agent.task_count(), "task"), Tone::kFaint);
    for (const std::string& note : agent.notes()) text.Add("\n" + note);
  }
  return text;
}

// Counts the verdicts in the latest rounds of the tasks that have been read.
List ValidatorList(const TaskList& read, const std::string& session_id) {
  std::map<std::string, std::map<v1::Severity, int>> counts;
  for (const v1::Task& task : read.tasks) {
    for (const v1::Round* round : {&task.proposal(), &task.review(), &task.handoff()}) {
      for (const v1::Verdict& verdict : round->verdicts()) {
        if (!verdict.error() && !verdict.skipped())
          ++counts[verdict.validator_id()][verdict.severity()];
      }
    }
  }
  List list{
      .title = "Validators", .subject = session_id, .headings = {"", "pass", "warn", "block"}};
  for (auto& [id, severities] : counts) {
    Row& row = list.rows.emplace_back(Row{id, {{id}}});
    for (const v1::Severity severity :
         {v1::SEVERITY_PASS, v1::SEVERITY_WARN, v1::SEVERITY_BLOCKER}) {
      const int count = severities[severity];
      row.cells.push_back({absl::StrCat(count), count > 0 ? ToneOf(severity) : Tone::kFaint});
    }
  }
  return list;
}

List EventList(const Answer<v1::SearchEventsResponse>& found, const std::string& task_id) {
  List list{.title = task_id.empty() ? "Events" : "Events of " + task_id,
            .subject = task_id,
            .if_empty = found.Absence(found->events_unindexed() > 0
                                          ? "The controller is still indexing the audit log."
                                          : ""),
            .has_more = !found->next_page_token().empty(),
            .follows_top = true};
  for (const std::string& line : found->lines()) {
    const Json event = ParseJson(line).value_or(Json());
    list.rows.push_back({absl::StrCat(IntMember(event, "sequence")),
                         {Age(ToProto(TimeOf(event))),
                          {TextMember(event, "event_type")},
                          {CleanText(DetailsOf(event)), Tone::kFaint}}});
  }
  return list;
}

}  // namespace

void ShowSessions(Sources& sources, Page& page) {
  const Answer<v1::ListSessionsResponse> sessions = sources.Sessions();
  page.AddBand(1);
  const std::string id = page.Add(SessionList(sessions)).chosen();
  const Answer<TaskList> tasks = id.empty() ? Answer<TaskList>::None() : sources.Tasks(id);
  page.Add(ValidatorList(*tasks, id));

  page.AddBand(1);
  List list{.title = "Tasks",
            .subject = id,
            .if_empty = tasks.Absence(""),
            .has_more = tasks->has_more,
            .follows_top = true};
  std::ranges::transform(tasks->tasks, std::back_inserter(list.rows), TaskRow);
  const ListPane& task_pane = page.Add(std::move(list), 5);
  if (task_pane.is_at_end()) sources.ReadOn(*tasks);
  page.Add(AgentText(sources.Agents(), FindById(sessions->sessions(), id)), 2);

  page.AddBand(1);
  const std::string task_id = task_pane.chosen();
  page.Add(EventList(
      task_id.empty() ? Answer<v1::SearchEventsResponse>::None() : sources.Events(task_id),
      task_id));
}

}  // namespace snodo::dashboard
