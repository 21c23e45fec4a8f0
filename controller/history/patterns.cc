#include "controller/history/patterns.h"

#include <absl/strings/ascii.h>

#include "common/base/digest.h"
#include "common/base/text.h"

namespace snodo {
namespace {

constexpr size_t kPatternsRemembered = 5000;
constexpr int kMaxSignals = 200;
constexpr int kMaxEvidence = 5;
constexpr size_t kDetailBytes = 200;

bool AreRelated(const TaskFacts& a, const TaskFacts& b) {
  return std::ranges::any_of(std::array{&TaskFacts::spec_hash, &TaskFacts::plan, &TaskFacts::wave},
                             [&](auto fact) { return !(a.*fact).empty() && a.*fact == b.*fact; });
}

}  // namespace

v1::Evidence EvidenceOf(const PastEvent& event, std::string_view detail) {
  v1::Evidence evidence;
  evidence.set_sequence(event.sequence);
  evidence.set_timestamp(event.timestamp);
  evidence.set_event_type(event.type);
  evidence.set_task_id(event.task_id);
  evidence.set_detail(FirstLine(detail, kDetailBytes));
  return evidence;
}

std::string Gist(std::string_view text) {
  std::string gist;
  for (const std::string_view word :
       absl::StrSplit(text, absl::ByAnyChar(" \t\r\n/:=,()"), absl::SkipEmpty())) {
    if (std::ranges::none_of(word, absl::ascii_isdigit)) absl::StrAppend(&gist, word, " ");
  }
  return Sha256Hex(absl::AsciiStrToLower(gist)).substr(0, 16);
}

Patterns::Patterns() : patterns_(kPatternsRemembered) {}

void Patterns::Add(const Sighting& sighting, const PastEvent& event, v1::Evidence evidence) {
  Pattern& pattern = patterns_[sighting.key];
  v1::Signal& signal = pattern.signal;
  if (signal.subject() != sighting.subject) pattern = {};
  pattern.tasks_needed = sighting.tasks_needed;
  signal.set_kind(sighting.kind);
  signal.set_subject(sighting.subject);
  signal.set_finding(sighting.finding);
  signal.set_proposal(sighting.proposal);
  signal.set_occurrences(signal.occurrences() + 1);

  // One task's many attempts would crowd out the others, unless one task is proof enough.
  auto& kept = *signal.mutable_evidence();
  if (sighting.tasks_needed > 1) {
    google::protobuf::erase_if(
        kept, [&](const v1::Evidence& old) { return old.task_id() == event.task_id; });
  }
  if (kept.size() >= kMaxEvidence) kept.DeleteSubrange(0, 1);
  kept.Add(std::move(evidence));

  const auto counted = [&](const auto& other) {
    return other.first == event.task_id ||
           (sighting.unrelated && AreRelated(other.second, event.task));
  };
  if (std::ssize(pattern.tasks) < pattern.tasks_needed &&
      std::ranges::none_of(pattern.tasks, counted)) {
    pattern.tasks.emplace_back(event.task_id, event.task);
  }
}

void Patterns::Report(v1::SignalReport& report) const {
  for (const auto& [key, pattern] : patterns_.entries()) {
    if (std::ssize(pattern.tasks) < pattern.tasks_needed) continue;
    if (report.signals_size() >= kMaxSignals) {
      report.set_omitted_signals(report.omitted_signals() + 1);
      continue;
    }
    auto& evidence = *(*report.add_signals() = pattern.signal).mutable_evidence();
    std::reverse(evidence.pointer_begin(), evidence.pointer_end());
  }
}

}  // namespace snodo
