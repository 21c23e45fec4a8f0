#include "controller/history/events.h"

#include <array>

#include "common/audit/chain.h"
#include "common/base/text.h"
#include "common/protocol/words.h"
#include "controller/engine/duties.h"
#include "controller/engine/verdicts.h"

namespace snodo {
namespace {

constexpr size_t kTasksRemembered = 20'000;

constexpr auto kTaskEvents = std::to_array<std::string_view>(
    {"task_submitted", "task_retried", "task_classified", "mode_transition"});
constexpr auto kGateEvents = std::to_array<std::string_view>(
    {"governance_check", "validate", "verification_executed", "decision_record_issued",
     "constraint_violation", "protected_path_blocked", "halt", "task_complete"});

// The value of one of the members that every line has before its `data`.
std::string_view Peek(std::string_view line, std::string_view quoted_key) {
  const size_t key = line.find(quoted_key);
  if (key == std::string_view::npos) return "";
  line.remove_prefix(key + quoted_key.size());
  line.remove_prefix(line.find('"') + 1);
  return line.substr(0, line.find('"'));
}

void Note(const PastEvent& event, TaskFacts& task) {
  const Json& data = event.data;
  if (event.type == "task_submitted" || event.type == "task_retried") {
    task = {.submission_seen = true,
            .mode = TextMember(data, "mode"),
            .module = TextMember(data, "module"),
            .spec_hash = BlockerScopeOf(TextMember(data, "spec")).substr(0, 15),
            .plan = TextMember(data, "plan"),
            .wave = task.wave};
  } else if (event.type == "task_classified") {
    task.wave = TextMember(data, "wave_id");
  } else if (event.type == "mode_transition") {
    task.mode = TextMember(data, "from_mode");
    task.landing_mode = TextMember(data, "to_mode");
  } else if (event.type == "governance_check" && task.mode.empty()) {
    task.mode = TextMember(data, "mode");
  } else if (event.type == "decision_record_issued") {
    const std::string validator = TextMember(data, "validator_id");
    task.authorized |= !validator.empty() && validator != kApprovalsId &&
                       TextMember(data, "decision") == "proceed";
  }
}

v1::Severity SeverityMember(const Json& object, std::string_view key) {
  return ParseWord<v1::Severity>(TextMember(object, key)).value_or(v1::SEVERITY_UNSPECIFIED);
}

}  // namespace

EventReader::EventReader(absl::Time since)
    : since_(since == absl::InfinitePast() ? "" : AuditTimestamp(since)),
      tasks_(kTasksRemembered) {}

std::optional<PastEvent> EventReader::Read(std::string_view line) {
  // Most lines are of no interest, and parsing is nearly all of the cost.
  const std::string_view timestamp = Peek(line, R"("timestamp")");
  const std::string_view type = Peek(line, R"("event_type")");
  const bool early = timestamp < since_;
  if (!early) ++count_;
  if (!std::ranges::contains(kTaskEvents, type) &&
      (early || !std::ranges::contains(kGateEvents, type)))
    return std::nullopt;

  Json json = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  if (!Member(json, "data").is_object()) return std::nullopt;
  PastEvent event{.sequence = IntMember(json, "sequence"),
                  .timestamp = std::string(timestamp),
                  .type = std::string(type),
                  .task_id = TextMember(json["data"], "task_ref"),
                  .data = std::move(json["data"])};
  if (Member(event.data, "mock") == true || Member(event.data, "test_run") == true)
    return std::nullopt;
  TaskFacts& task = tasks_[event.task_id];
  Note(event, task);
  if (early || (type == "validate" && std::exchange(task.authorized, false))) return std::nullopt;
  event.task = task;
  return event;
}

Verdicts VerdictsOf(const PastEvent& event) {
  // Older events do not say which warning it was.
  const bool person_needed = TextMember(Member(event.data, "policy_decision"), "justification")
                                 .ends_with("needs a person") &&
                             std::ranges::none_of(Member(event.data, "results"), [](const Json& r) {
                               return r.contains("needs_person");
                             });
  // The Python snodo does not mark an authorised warning, but then says `proceed` and not `log`.
  const bool all_authorized = Member(event.data, "policy_decision") == "proceed";
  Verdicts verdicts;
  for (const Json& result : Member(event.data, "results")) {
    v1::Verdict& verdict = *verdicts.Add();
    verdict.set_validator_id(TextMember(result, "validator_id"));
    verdict.set_severity(SeverityMember(result, "severity"));
    verdict.set_severity_original(SeverityMember(result, "severity_original"));
    verdict.set_justification(TextMember(result, "justification"));
    verdict.set_error(Member(result, "error") == true);
    verdict.set_skipped(Member(result, "skipped") == true);
    verdict.set_reused(Member(result, "reused") == true);
    verdict.set_authorized(all_authorized || Member(result, "authorized") == true);
    verdict.set_needs_person(Member(result, "needs_person") == true ||
                             (person_needed && IsOpenWarn(verdict)));
    if (Member(result, "tool_access_missing").is_object()) verdict.mutable_tool_access_missing();
    for (const Json& criterion : Member(result, "cited_criteria")) {
      if (criterion.is_number_integer()) verdict.add_cited_criteria(criterion.get<int>());
    }
  }
  return verdicts;
}

}  // namespace snodo
