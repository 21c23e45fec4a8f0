// The signals in a history, and what is not one.
#include "common/audit/chain.h"
#include "common/protocol/load.h"
#include "common/protocol/words.h"
#include "controller/history/replay.h"
#include "controller/history/signals.h"
#include "tests/support/paths.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

v1::Protocol Load(const std::string& source) {
  LoadedProtocol loaded = LoadProtocol(source);
  if (!loaded.protocol) throw std::runtime_error(loaded.findings.Format("protocol"));
  return *loaded.protocol;
}

class SignalsTest : public ::testing::Test {
 protected:
  void Add(const std::string& type, Json data) {
    data["task_ref"] = task_;
    const std::string line = AppendToChain(head_, "p", absl::UnixEpoch(), {type, data});
    if (const std::optional<PastEvent> event = reader_.Read(line)) finder_.Add(*event);
  }

  // By default with a spec of its own.
  void Submit(const Json& fields = Json::object()) {
    task_ = absl::StrCat("task_", head_.event_count);
    Json data = {{"spec", task_}, {"mode", "m"}};
    data.update(fields);
    Add("task_submitted", data);
  }

  void Judge(const std::string& id, const std::string& severity,
             const Json& more = Json::object()) {
    Json result = {{"validator_id", id}, {"severity", severity}, {"justification", "No."}};
    result.update(more);
    Add("validate", {{"results", Json::array({result})}});
  }

  void RunTests(const std::string& outcome, int code, const std::string& output = "") {
    Add("verification_executed", {{"command", "make test"},
                                  {"tree", task_},
                                  {"validator_id", "tests"},
                                  {"outcome", outcome},
                                  {"returncode", code},
                                  {"output_tail", output}});
  }

  std::vector<std::string> Found() const {
    const v1::SignalReport report = finder_.Report();
    std::vector<std::string> found;
    for (const v1::Signal& signal : report.signals())
      found.push_back(Word(signal.kind()) + " " + signal.subject());
    return found;
  }

 private:
  const v1::Protocol protocol_ = Load(R"(
protocol_id: p
name: P
initial_mode: m
modes: [{mode_id: m, name: M, validators: [judge, tests, a11y]}]
validators:
  - {validator_id: judge, validator_type: llm}
  - {validator_id: a11y, validator_type: llm}
  - {validator_id: tests, validator_type: quality}
modules:
  - {module_id: web, paths: [web], validators: [a11y]}
  - {module_id: api, paths: [api]}
)");
  std::string task_;
  ChainHead head_;
  EventReader reader_{absl::InfinitePast()};
  SignalFinder finder_{protocol_};
};

TEST_F(SignalsTest, ABlockerRecursOnlyAcrossUnrelatedTasks) {
  const auto blocked = [&](const Json& task, int criterion) {
    Submit(task);
    Judge("judge", "blocker", {{"cited_criteria", {criterion}}});
  };
  for (int i = 0; i < 4; ++i) {
    blocked({{"plan", "one plan"}}, 1);
    blocked({{"spec", "the same  words" + std::string(i, ' ')}}, 1);
    blocked(Json::object(), 10 + i);
    Submit({{"mock", true}});
    Add("constraint_violation", {{"constraint_id", "c"}, {"severity", "blocker"}, {"mock", true}});
  }
  EXPECT_THAT(Found(), IsEmpty());
  blocked(Json::object(), 1);
  EXPECT_THAT(Found(), ElementsAre("recurring_blocker judge"));
}

TEST_F(SignalsTest, ACommandIsStaleUntilItWorksAgain) {
  for (int i = 0; i < 3; ++i) {
    EXPECT_THAT(Found(), IsEmpty());
    Submit();
    RunTests("error", 127);
  }
  EXPECT_THAT(Found(), ElementsAre("stale_test_command make test"));
  Submit();
  RunTests("pass", 0);
  for (int i = 0; i < 5; ++i) {
    EXPECT_THAT(Found(), IsEmpty());
    Submit();
    RunTests("fail", 1);
  }
  EXPECT_THAT(Found(), ElementsAre("stale_test_command make test"));
}

TEST_F(SignalsTest, ACommandIsTooBroadIfAnotherModulesTestsFail) {
  for (const char* output : {"FAILED api/test_a.py web/b.js", "FAILED api/test_a.py",
                             "FAILED web/a.test.js:3", "at ./web/b.test.js"}) {
    EXPECT_THAT(Found(), IsEmpty());
    Submit({{"module", "api"}});
    RunTests("fail", 1, output);
  }
  EXPECT_THAT(Found(), ElementsAre("broad_test_command make test"));
}

TEST_F(SignalsTest, ErrorsAreTheSameButForTheirNumbers) {
  for (int i = 0; i < 3; ++i) {
    Submit();
    Judge("judge", "blocker", {{"error", true}, {"justification", absl::StrCat("404, req_a", i)}});
    Judge("a11y", "blocker", {{"error", true}, {"justification", std::string(i + 1, 'x')}});
    RunTests("error", 137);
  }
  EXPECT_THAT(Found(), UnorderedElementsAre("recurring_validator_error judge",
                                            "broad_test_command make test"));
}

TEST_F(SignalsTest, AModulesTasksAreJudgedByAnothersRules) {
  for (int i = 0; i < 2; ++i) {
    Submit({{"module", "web"}});
    Judge("a11y", "warn");
    Add("task_complete", {{"artifacts", {"web/a.js"}}});
    Submit();
    Add("task_complete", {{"artifacts", Json::array({"web/a.js", "api/b.py"})}});
    Add("task_complete", {{"artifacts", {"api/b.py"}}});
  }
  EXPECT_THAT(Found(), IsEmpty());
  for (int i = 0; i < 2; ++i) {
    Submit({{"module", "api"}});
    Judge("a11y", "warn");
    Submit();
    Add("task_complete", {{"artifacts", {"web/a.js"}}});
  }
  EXPECT_THAT(Found(), UnorderedElementsAre("module_mismatch api", "module_mismatch web"));
}

TEST(RecentTest, KeepsWhatWasUsedLast) {
  Recent<int> recent(2);
  for (const char* key : {"a", "b", "a", "c"}) ++recent[key];
  EXPECT_THAT(recent.entries(), ElementsAre(std::pair("c", 1), std::pair("a", 2)));
}

TEST(ReplayTest, ReadsTheRoundsOfThePythonSnodo) {
  SKIP_WITHOUT_CORPUS();
  const auto replay_under = [](const std::string& policy) {
    v1::Protocol protocol = Load(Contents(CorpusFolder() / "protocols/templates/solo.yml"));
    protocol.set_policy(ParseWord<v1::Policy>(policy).value_or(v1::POLICY_UNSPECIFIED));
    Replay replay(protocol, {.task = [](const std::string& id) { return NotFound(id); }}, 10);
    EventReader reader(absl::InfinitePast());
    const std::string log = Contents(CorpusFolder() / "audit/peer-audit.log");
    for (const std::string_view line : absl::StrSplit(log, '\n')) {
      if (const std::optional<PastEvent> event = reader.Read(line)) Must(replay.AddEvent(*event));
    }
    return replay.Report(protocol);
  };
  EXPECT_EQ(replay_under("unanimous").rounds(), 8);
  EXPECT_THAT(replay_under("unanimous").turns(), IsEmpty());
  EXPECT_EQ(replay_under("any").looser(), 3);
}

}  // namespace
}  // namespace snodo::test
