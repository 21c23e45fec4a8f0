#include "controller/history/test_signals.h"

#include <re2/re2.h>

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/protocol/paths.h"
#include "common/protocol/rules.h"

namespace snodo {
namespace {

constexpr size_t kTreesRemembered = 10'000;

std::string CommandOf(const PastEvent& event) {
  const std::string command = FirstLine(TextMember(event.data, "command"), 200);
  return command.empty() ? "(none)" : command;
}

v1::Evidence RunEvidence(const PastEvent& event) {
  const std::string tail = CleanText(TextMember(event.data, "output_tail"));
  return EvidenceOf(event, absl::StrCat(TextMember(event.data, "outcome"), tail.empty() ? "" : ": ",
                                        tail.substr(tail.rfind('\n') + 1)));
}

bool WasNotFound(const PastEvent& event) {
  const int64_t code = IntMember(event.data, "returncode");
  return code == 126 || code == 127;
}

bool RanNoTest(const PastEvent& event) {
  static const RE2 kNothing(
      R"((?i)\bno tests? (ran|found|were found|specified|to run)\b|\bRan 0 tests\b|)"
      R"(missing script: "?test|No rule to make target .test\b)");
  return RE2::PartialMatch(TextMember(event.data, "output_tail"), kNothing);
}

// The module that a failure's output points to, if it names no file of the task's `own`.
const v1::Module* FailingModule(const v1::Protocol& protocol, const v1::Module& own,
                                std::string_view output) {
  static const RE2 kPath(R"((\w[\w.@+-]*(?:/[\w.@+-]+)+))");
  const v1::Module* other = nullptr;
  for (std::string_view path; RE2::FindAndConsume(&output, kPath, &path);) {
    if (AnyEntryCovers(own.paths(), path)) return nullptr;
    for (const v1::Module& module : protocol.modules()) {
      if (AnyEntryCovers(module.paths(), path)) other = &module;
    }
  }
  return other;
}

}  // namespace

TestRuns::TestRuns(const v1::Protocol& protocol, Patterns& patterns)
    : protocol_(protocol), patterns_(patterns), last_runs_(kTreesRemembered) {}

void TestRuns::Add(const PastEvent& event) {
  const std::string outcome = TextMember(event.data, "outcome");
  CheckStale(event, outcome);
  CheckBroad(event, outcome);
  if (outcome == "pass" || outcome == "fail") CheckFlaky(event, outcome == "pass");
}

void TestRuns::CheckStale(const PastEvent& event, const std::string& outcome) {
  const std::string place =
      absl::StrCat(TextMember(event.data, "validator_id"), "\n", event.task.module);
  Sighting sighting{.key = "idle\n" + place,
                    .kind = v1::SIGNAL_KIND_STALE_TEST_COMMAND,
                    .subject = CommandOf(event),
                    .proposal = "Set `test_command` to what runs the tests today."};
  if (outcome == "no_tests") {
    sighting.finding = "no test command is configured or detected, so changes land untested";
  } else if (outcome == "error" && WasNotFound(event)) {
    sighting.finding = "its program cannot be run";
  } else if (RanNoTest(event)) {
    sighting.finding = "it finds no test to run";
  } else if (outcome == "pass") {
    patterns_.Forget(sighting.key);
    return patterns_.Forget("failing\n" + place);
  } else if (outcome == "fail") {
    sighting.key = "failing\n" + place;
    sighting.finding = "it fails for every task";
    sighting.proposal = "Run it on your branch as it stands, and mend the command or the tests.";
    sighting.tasks_needed = 5;
  } else {
    return;
  }
  patterns_.Add(sighting, event, RunEvidence(event));
}

void TestRuns::CheckFlaky(const PastEvent& event, bool passed) {
  // Older events, and those from before execution, name only the commit.
  const std::string tree =
      TextMember(event.data, Member(event.data, "tree").is_null() ? "commit" : "tree");
  if (tree.empty()) return;
  const std::string command = TextMember(event.data, "command");
  Run& last = last_runs_[HashFields({command, tree})];
  const Run earlier = std::exchange(last, {passed, RunEvidence(event)});
  if (earlier.evidence.event_type().empty() || earlier.passed == passed) return;
  const Sighting sighting{.key = "flaky\n" + Sha256Hex(command),
                          .kind = v1::SIGNAL_KIND_FLAKY_TEST_COMMAND,
                          .subject = CommandOf(event),
                          .finding = "it both passed and failed on the same files",
                          .proposal = "Mend the unsteady test, or leave it out of `test_command`.",
                          .tasks_needed = 1};
  if (!earlier.reported) patterns_.Add(sighting, event, earlier.evidence);
  patterns_.Add(sighting, event, last.evidence);
  last.reported = true;
}

void TestRuns::CheckBroad(const PastEvent& event, const std::string& outcome) {
  Sighting sighting{
      .kind = v1::SIGNAL_KIND_BROAD_TEST_COMMAND, .subject = CommandOf(event), .tasks_needed = 2};
  const v1::Module* own = FindById(protocol_.modules(), event.task.module);
  if (outcome == "error" && !WasNotFound(event)) {
    sighting.finding = "it runs into its limit of time or memory";
    sighting.proposal = "Run fewer tests, as with a command for each module, or raise the limit.";
  } else if (const v1::Module* other =
                 outcome == "fail" && own != nullptr
                     ? FailingModule(protocol_, *own, TextMember(event.data, "output_tail"))
                     : nullptr) {
    sighting.finding = absl::StrCat("tasks of the module `", own->id(), "` fail on the tests of `",
                                    other->id(), "`");
    sighting.proposal = absl::StrCat("Give `", own->id(),
                                     "` a `tooling.test_command` that runs only its own tests.");
  } else {
    return;
  }
  sighting.key = HashFields({"broad", sighting.subject, sighting.finding});
  patterns_.Add(sighting, event, RunEvidence(event));
}

}  // namespace snodo
