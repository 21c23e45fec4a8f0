// `protocol signals`, `replay`, `simulate` and `schema`.
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include "common/base/text.h"
#include "tests/support/paths.h"
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

using Replacements = std::vector<std::pair<std::string, std::string>>;

class GrowingTest : public EndToEnd {
 protected:
  // Each turn, oldest first, if the protocol had these changes.
  Words Replay(const Replacements& changes) {
    const Path file = machine.root() / "proposed.yml";
    Must(WriteFile(file, absl::StrReplaceAll(project.Read(".snodo/protocol.yml"), changes)));
    report = project.Payload({"protocol", "replay", file});
    Words turns;
    for (const Json& turn : report.at("turns")) {
      turns.insert(turns.begin(),
                   absl::StrCat(names.at(turn["task_id"]), " ", TextMember(turn, "was"), ">",
                                TextMember(turn, "would_be")));
    }
    return turns;
  }

  std::string Run(const std::string& name, const std::string& spec, const std::string& ending) {
    const Json payload = project.RunTask(spec);
    EXPECT_THAT(payload, EndsAs(ending));
    names[payload["task_id"]] = name;
    return payload["task_id"];
  }

  std::map<std::string, std::string> names;
  Json report;
};

TEST_F(GrowingTest, ReplayTellsWhatOtherRulesWouldHaveTurned) {
  project.UseModels(models);
  project.Govern(
      {.validators =
           {"{validator_id: doubter, validator_type: llm, criteria: [c], severity_cap: warn}",
            "{validator_id: integrity, validator_type: test_integrity, evaluation_phase: "
            "post_execute}"},
       .more = "protected_paths: [sealed]\ndisagreement_policy: unanimous\n"},
      {{"check.sh", "test ! -e red\n"}});
  models.Script([](const ModelCall& call) {
    return call.validator == "doubter" && absl::StrContains(call.text, "touch risky")
               ? Verdict(call, "blocker")
               : Agreeable(call);
  });
  Run("plain", "mkdir src; echo TODO > src/a.py", "landed");
  const std::string risky = Run("risky", "touch risky", "escalated");
  ASSERT_THAT(project.Snodo({"authorize", risky, "--yes"}), Exits(0));
  Run("sealed", "touch sealed", "blocked");
  Run("weakened", "touch red; echo true > check.sh", "escalated");
  Run("leak", "echo " + MadeUpCloudKey().insert(4, "''") + " > key", "constraint");
  ASSERT_THAT(project.Snodo({"validate", "touch risky", "--validator", "admit"}), Exits(0));
  const size_t calls = models.calls().size();
  const size_t adoptions = project.Events("protocol_adopted").size();

  EXPECT_THAT(Replay({}), IsEmpty());
  EXPECT_EQ(report["changes"], 5);
  EXPECT_EQ(report["rounds"], 9);
  // Weakened tests go to a person under every policy.
  EXPECT_THAT(Replay({{"unanimous", "any"}}), ElementsAre("risky escalate>proceed"));
  EXPECT_THAT(Replay({{", severity_cap: warn", ""}}), ElementsAre("risky escalate>halt"));
  EXPECT_THAT(Replay({{"[sealed]", "[src]"}}),
              ElementsAre("plain proceed>halt", "sealed halt>proceed"));
  EXPECT_EQ(report["turns"][0]["unasked"], Json::array({"tests", "integrity"}));
  EXPECT_THAT(Replay({{"expression: none", "expression: none, severity: warn"}}),
              ElementsAre("leak halt>proceed"));
  // These two take the commits themselves.
  EXPECT_THAT(Replay({{"expression: none", "expression: none, params: {patterns: {todo: TODO}}"}}),
              ElementsAre("plain proceed>halt", "leak halt>proceed"));
  EXPECT_THAT(Replay({{"no_secrets_in_diff", "tests_exist_for_modified"}}),
              ElementsAre("plain proceed>halt", "leak halt>proceed"));
  EXPECT_THAT(Replay({{"criteria: [c]", "criteria: [d]"}}), IsEmpty());
  EXPECT_EQ(report["unknown_validators"], Json::array({"doubter"}));
  EXPECT_THAT(Replay({{": work", ": other"}}), IsEmpty());
  EXPECT_EQ(report["not_replayed"][0]["count"], 14);
  EXPECT_THAT(models.calls(), SizeIs(calls));
  EXPECT_THAT(project.Events("protocol_adopted"), SizeIs(adoptions));

  const Json doubter = project.Payload({"protocol", "signals"})["validators"][1];
  EXPECT_EQ(doubter["validator_id"], "doubter");
  EXPECT_EQ(doubter["verdicts"], 5);
  EXPECT_EQ(doubter["capped"], 1);
  EXPECT_EQ(doubter["block_rate"], 0);
  EXPECT_EQ(doubter["overrule_rate"], 1);
}

TEST_F(GrowingTest, SignalsCiteTheEventsOfRealRuns) {
  // The commit's files decide nothing: the variable does.
  project.Govern({.more = "protected_paths: [sealed]\n"}, {{"check.sh", "test \"$TZ\" != UTC0\n"}});
  for (const char* name : {"a", "b", "c"}) {
    Run(name, absl::StrCat("touch sealed ", name), "blocked");
    Run(name, absl::StrCat("exit 3 # ", name), "environment_error");
  }
  machine.environment["TZ"] = "UTC0";
  const std::string flaky = project.RunTask("touch file")["task_id"];
  machine.environment["TZ"] = "UTC";
  EXPECT_THAT(project.Payload({"run", "--retry", flaky}), EndsAs("landed"));

  const Json found = project.Payload({"protocol", "signals", "--days", "1"});
  const Words log = absl::StrSplit(project.Snodo({"audit", "export"}).out, '\n');
  Words signals;
  for (const Json& signal : found["signals"]) {
    signals.push_back(absl::StrCat(TextMember(signal, "kind"), " ", signal["evidence"].size()));
    for (const Json& evidence : signal["evidence"]) {
      const Json event = Must(ParseJson(log.at(evidence["sequence"])));
      EXPECT_EQ(event["event_type"], evidence["event_type"]);
      EXPECT_EQ(event["data"]["task_ref"], evidence["task_id"]);
    }
  }
  EXPECT_THAT(signals, ElementsAre("flaky_test_command 2", "recurring_environment_error 3",
                                   "recurring_blocker 3"));
  EXPECT_THAT(project.Snodo({"protocol", "signals"}).out, HasSubstr("1 of 2 (50%)"));
}

TEST_F(GrowingTest, SignalsGiveEachValidatorsCostAndNeverZeroForAnUnknownOne) {
  project.UseModels(models, "model_info: {claude-sonnet-5-6: {input_cost: 1, output_cost: 5}}\n");
  project.Govern(
      {.validators = {
           "{validator_id: b, validator_type: llm, criteria: [c]}",
           "{validator_id: c, validator_type: llm, criteria: [c], model: claude-unlisted}"}});
  Run("one", "touch file", "landed");
  const Json validators = project.Payload({"protocol", "signals"})["validators"];
  EXPECT_EQ(validators[0]["cost"], nullptr);
  EXPECT_NEAR(validators[1]["cost"].get<double>(), 100 * 1e-6 + 20 * 5e-6, 1e-12);
  EXPECT_EQ(validators[2]["unpriced_calls"], 1);
  EXPECT_EQ(validators[2]["cost"], nullptr);
}

TEST_F(GrowingTest, TheDetectedCommandRunsACMakeProjectsTests) {
  const std::string lists =
      "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\nenable_testing()\n"
      "add_test(NAME t COMMAND test ! -e ${CMAKE_SOURCE_DIR}/red)\n";
  project.Commit(
      {{"CMakeLists.txt", lists},
       {".snodo/protocol.yml",
        absl::StrReplaceAll(ScriptProtocol().Yaml(), {{"sh -e check.sh", "REPLACE_ME"}})}});
  EXPECT_EQ(project.RunTask("touch green")["tested"], true);
  EXPECT_THAT(DumpJson(project.RunTask("touch red")), HasSubstr("1 tests failed out of 1"));
}

using Row = std::map<std::string, std::string>;

std::vector<Row> ReadCsv(const std::string& text) {
  const Words lines = absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipEmpty());
  const Words columns = absl::StrSplit(lines.at(0), ',');
  std::vector<Row> rows(lines.size() - 1);
  for (size_t i = 0; i < rows.size(); ++i) {
    const Words cells = absl::StrSplit(lines[i + 1], ',');
    for (size_t c = 0; c < columns.size(); ++c) rows[i][columns[c]] = cells.at(c);
  }
  return rows;
}

class SimulateTest : public EndToEnd {
 protected:
  // Compares each pair of columns, ours first, with `count` rows of `file` from `first`.
  void Compare(Words flags, int trials, const std::string& file, size_t first, size_t count,
               const Replacements& sampled, const Replacements& exact) {
    flags.insert(flags.begin(), {"protocol", "simulate", "--format", "csv", "--quorum", "0.67",
                                 "--trials", absl::StrCat(trials)});
    const std::vector<Row> ours = ReadCsv(project.Snodo(flags).out);
    const std::vector<Row> theirs = ReadCsv(Contents(CorpusFolder() / "studies" / file));
    ASSERT_THAT(ours, SizeIs(count));
    for (size_t i = 0; i < count; ++i) {
      const Row& expected = theirs.at(first + i);
      if (expected.contains("policy")) EXPECT_EQ(ours[i].at("policy"), expected.at("policy"));
      for (const auto& [our, their] : exact)
        EXPECT_NEAR(std::stod(ours[i].at(our)), std::stod(expected.at(their)), 1e-9) << our << i;
      for (const auto& [our, their] : sampled) {
        const double a = std::stod(ours[i].at(our));
        const double b = std::stod(expected.at(their));
        // Four standard errors of the difference between two samples.
        const double rate = (a + b) / 2;
        EXPECT_NEAR(a, b, 4 * std::sqrt(2 * rate * (1 - rate) / trials) + 1e-9) << our << " " << i;
      }
    }
  }
};

TEST_F(SimulateTest, ReproducesTheStudiesOfThePythonSnodo) {
  SKIP_WITHOUT_CORPUS();
  Compare({"accuracy"}, 25'000, "policy_monte_carlo.csv", 0, 84,
          {{"good_halt", "good_halt_rate"},
           {"good_escalate", "good_escalate_rate"},
           {"false_block", "good_false_block"},
           {"bad_halt", "bad_halt_rate"},
           {"bad_escalate", "bad_escalate_rate"},
           {"false_pass", "bad_false_pass"}},
          {{"accuracy", "accuracy_p"}});
  Compare({"dishonest"}, 20'000, "byzantine_robustness.csv", 0, 24,
          {{"false_pass", "false_pass_rate"}, {"false_block", "false_block_rate"}},
          {{"dishonest", "f"}});
  const std::string detection = "detection_probability.csv";
  for (const auto& [validators, first] : {std::pair("3", 0), {"5", 21}}) {
    Compare({"correlation", "--policy", "any", "--validators", validators}, 100'000, detection,
            first, 21, {{"miss", "simulated"}},
            {{"correlation", "rho"}, {"miss_exact", "analytical"}});
  }
  Compare({"stages"}, 1, detection, 42, 20, {},
          {{"stages", "N"}, {"gated", "P_structural"}, {"ungated", "P_behavioral"}});
  Compare({"propagation"}, 1, detection, 62, 21, {},
          {{"propagation", "alpha"}, {"gated", "P_structural"}, {"ungated", "P_behavioral"}});
}

TEST_F(SimulateTest, UsesTheProtocolsOwnThresholdAndRefusesNonsense) {
  const auto escalated = [&](const char* quorum) -> double {
    return project.Payload({"protocol", "simulate", "--policy", "quorum", "--quorum",
                            quorum})["rows"][0]["good_escalate"];
  };
  // At an accuracy of a half, a validator passes with 0.5 and warns with 0.3.
  EXPECT_NEAR(escalated("2/3"), 0.027 + 0.135, 0.01);
  EXPECT_NEAR(escalated("0.67"), 0.027 + 0.135 + 0.225, 0.01);
  EXPECT_THAT(project.Snodo({"protocol", "simulate", "--format", "SVG"}).out,
              AllOf(StartsWith("<svg "), HasSubstr("<polyline"), Not(HasSubstr(",nan"))));
  for (const auto& [flag, value] : Replacements{{"--correlation", "nan"},
                                                {"--validators", "0"},
                                                {"--dishonest", "4"},
                                                {"--accuracy", "0.9"},
                                                {"--quorum", "3/2"},
                                                {"--trials", "2000000"}})
    EXPECT_THAT(project.Snodo({"protocol", "simulate", flag, value}), Exits(2));
}

// Prints, for each file after the schema, whether it is valid.
constexpr const char* kValidate = R"(
  const [packages, schema, ...files] = process.argv.slice(1);
  const Ajv = require(packages + '/ajv'), yaml = require(packages + '/yaml'), fs = require('fs');
  const check = new Ajv({allowUnionTypes: true, strictTypes: false}).compile(require(schema));
  for (const file of files) {
    const valid = check(yaml.parse(fs.readFileSync(file, 'utf8'), {merge: true}));
    console.log(valid ? 'valid' : file + ' ' + JSON.stringify(check.errors[0]));
  }
)";

TEST_F(GrowingTest, TheSchemaAgreesWithTheLoader) {
  const std::string schema = project.Snodo({"protocol", "schema"}).out;
  project.Write({{"schema.json", schema}});
  const auto validate = [&](Words files) -> Words {
    files.insert(files.begin(), {"node", "-e", kValidate, BuildFolder() / "node_modules",
                                 project.folder() / "schema.json"});
    const Ran ran = machine.Run(files, project.folder());
    EXPECT_THAT(ran, Exits(0));
    return absl::StrSplit(ran.out, '\n', absl::SkipEmpty());
  };
  Words good = {SourceFolder() / "examples/shop/.snodo/protocol.yml"};
  Words bad;
  for (const char* more :
       {"disagreement_policy: Any", "quorum_threshold: 3/4", "version: 1.0",
        "roles:", "!disagreement_policy: most", "!quorum_threshold: 1.5", "!protected_path: []",
        "!queue: {parallel_runs: 0}", "!modules: [{module_id: a b, paths: [a]}]",
        "!modules: [{module_id: a, paths: []}]"}) {
    const std::string file = absl::StrCat(good.size(), "-", bad.size(), ".yml");
    const bool refused = more[0] == '!';
    project.Write({{file, ScriptProtocol{.more = more + (refused ? 1 : 0)}.Yaml()}});
    EXPECT_THAT(project.Snodo({"protocol", "validate", file}), Exits(refused ? 1 : 0));
    (refused ? bad : good).push_back(file);
  }
  if (!CorpusFolder().empty()) {
    for (const std::string& name : Must(ListFolder(CorpusFolder() / "protocols/templates")))
      good.push_back(CorpusFolder() / "protocols/templates" / name);
  }
  EXPECT_THAT(validate(good), AllOf(SizeIs(good.size()), Each("valid")));
  EXPECT_THAT(validate(bad), AllOf(SizeIs(bad.size()), Each(Not("valid"))));

  // A key that is added to the loader has to be added to the schema.
  const std::string loader = Contents(SourceFolder() / "common/protocol/load.cc");
  static const RE2 kKey(
      R"re((?:\.(?:\w*Text|Int|Bool|Number|Choice|List|Map)\(|\((?:map|params), )"(\w+)")re");
  std::string_view rest = loader;
  int keys = 0;
  for (std::string key; RE2::FindAndConsume(&rest, kKey, &key); ++keys)
    EXPECT_TRUE(absl::StrContains(schema, "\"" + key + "\": {")) << key;
  EXPECT_GT(keys, 70);
}

}  // namespace
}  // namespace snodo::test
