#include "cli/dashboard/rows.h"

#include <absl/time/clock.h>

#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/task.h"

namespace snodo::dashboard {
namespace {

constexpr size_t kTitleBytes = 300;

Span StatusOf(const v1::Task& task) {
  if (!IsAtRest(task)) return {Word(task.state()), Tone::kAccent};
  switch (task.state()) {
    case v1::TASK_STATE_LANDED:
    case v1::TASK_STATE_COMPLETED:
    case v1::TASK_STATE_VALIDATED:
      return {StatusWord(task), Tone::kGood};
    case v1::TASK_STATE_ESCALATED:
    case v1::TASK_STATE_UNMERGED:
      return {StatusWord(task), Tone::kWarn};
    case v1::TASK_STATE_HALTED:
      return {StatusWord(task), Tone::kBad};
    default:
      return {StatusWord(task), Tone::kFaint};
  }
}

}  // namespace

Tone ToneOf(v1::Severity severity) {
  if (severity == v1::SEVERITY_BLOCKER) return Tone::kBad;
  if (severity == v1::SEVERITY_WARN) return Tone::kWarn;
  return severity == v1::SEVERITY_PASS ? Tone::kGood : Tone::kPlain;
}

Span Age(const google::protobuf::Timestamp& time) {
  const absl::Duration age = absl::Now() - FromProto(time);
  for (const auto& [unit, letter] :
       {std::pair(absl::Hours(24), "d"), {absl::Hours(1), "h"}, {absl::Minutes(1), "m"}}) {
    if (age >= unit) return {absl::StrCat(age / unit, letter), Tone::kFaint};
  }
  return {"now", Tone::kFaint};
}

Span TitleOf(const v1::Task& task) {
  return {absl::StrCat(task.mock() ? "(mock) " : "", FirstLine(task.spec(), kTitleBytes))};
}

List SessionList(const Answer<v1::ListSessionsResponse>& sessions) {
  List list{.title = "Sessions",
            .if_empty = sessions.Absence("No sessions yet. A task begins one."),
            .has_more = !sessions->next_page_token().empty()};
  for (const v1::Session& session : sessions->sessions()) {
    list.rows.push_back(
        {session.id(),
         {{session.id()},
          session.active() ? Span{"active", Tone::kGood} : Age(session.update_time())}});
  }
  return list;
}

Row TaskRow(const v1::Task& task) {
  return {task.id(), {{task.id()}, StatusOf(task), Age(task.update_time()), TitleOf(task)}};
}

}  // namespace snodo::dashboard
