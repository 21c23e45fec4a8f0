#include <absl/strings/str_replace.h>

#include "common/protocol/load.h"
#include "common/protocol/rules.h"
#include "tests/support/paths.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

constexpr std::string_view kClean = R"(protocol_id: p
name: P
initial_mode: work
disagreement_policy: unanimous
modes:
  - mode_id: work
    name: Work
    tools: [edit, dispatch, merge]
    validators: [one, two]
validators:
  - validator_id: one
    validator_type: security
    evaluation_phase: pre_execute
    criteria:
      - |
        First line
        second line
  - validator_id: two
    validator_type: security
    evaluation_phase: pre_execute
    criteria: [Short]
)";

std::string With(std::string_view from, std::string_view to) {
  return absl::StrReplaceAll(kClean, {{from, to}});
}
std::string Plus(std::string_view more) { return absl::StrCat(kClean, more); }
std::string Report(std::string_view source) {
  return LoadProtocol(source).findings.Format("p.yml");
}

v1::Protocol Load(std::string_view source) {
  const LoadedProtocol loaded = LoadProtocol(source);
  if (!loaded.protocol) throw std::runtime_error(loaded.findings.Format("p.yml"));
  return *loaded.protocol;
}

TEST(ProtocolTest, ACleanFileHasNoFindingsAndGetsTheDefaults) {
  const v1::Protocol protocol = Load(kClean);

  EXPECT_EQ(Report(kClean), "");
  EXPECT_EQ(protocol.version(), "1.0.0");
  EXPECT_EQ(protocol.execution().max_recovery_depth(), 3);
  EXPECT_EQ(protocol.execution().branch_prefix(), "task");
  EXPECT_FALSE(protocol.execution().has_prepare_command());
  EXPECT_THAT(protocol.exclusive_tools(), ElementsAre("approve", "merge"));
  EXPECT_THAT(protocol.write_allowed_prefixes(), ElementsAre(".snodo/"));
}

TEST(ProtocolTest, G1ARepeatedOrMisspeltKeyIsRefusedWithItsPlaceAndAllAtOnce) {
  const std::string source = With("    evaluation_phase: pre_execute\n    criteria: [",
                                  "    evaluation_phse: post_execute\n    criteria: [") +
                             "validators: []\n";

  EXPECT_FALSE(LoadProtocol(source).protocol);
  EXPECT_EQ(Report(source),
            "p.yml:20:5: error: unknown key `evaluation_phse` in a validator; did you mean "
            "`evaluation_phase`?\n"
            "p.yml:22:1: error: the key `validators` is repeated (first on line 10); keep one");
}

TEST(ProtocolTest, G2AFileAsPeopleSaveItMeansTheSame) {
  std::string utf16 = "\xFF\xFE";
  for (const char c : kClean) utf16.append({c, '\0'});
  const std::string merged = absl::StrReplaceAll(
      kClean, {{"  - validator_id: one", "  - &first\n    validator_id: one"},
               {"two\n    validator_type: security\n    evaluation_phase: pre_execute",
                "two\n    <<: *first"}});

  for (const std::string& variant :
       {absl::StrCat("\xEF\xBB\xBF", kClean), With("\n", "\r\n"), With("\n", "\r"),
        With("unanimous", "Unanimous"), With("pre_execute", "PRE_EXECUTE"),
        With("security", "Security"), With("edit,", "Edit,"),
        With("modes:\n", "\n# Note\nmodes:  \n\n"), utf16, merged,
        absl::StrCat("---\n", kClean, "...\n"), Plus("---\n"),
        Plus("protected_paths:\nexecution:\n")}) {
    EXPECT_EQ(ProtocolHash(Load(variant)), ProtocolHash(Load(kClean))) << variant;
  }
}

TEST(ProtocolTest, G2TabsForIndentationAreNamed) {
  EXPECT_THAT(Report(With("    name: Work", "\tname: Work")),
              HasSubstr("p.yml:7:1: error: this line is indented with a tab"));
  EXPECT_THAT(Report(Plus("execution:\n\tmax_retries: 1\n")),
              HasSubstr("p.yml:23:1: error: this line is indented with a tab"));
  EXPECT_THAT(Report(With("    name: Work", "    \tname: Work")), HasSubstr("indented with a tab"));
  EXPECT_EQ(Report(With("        second line", "        \tsecond line")), "");
}

TEST(ProtocolTest, EachErrorIsFound) {
  const std::string constraint = "global_constraints:\n  - {constraint_id: c, description: d";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {With("validators:\n  - validator_id: one",
            "  - {mode_id: b, name: B, tools: [merge]}\nvalidators:\n  - validator_id: one"),
       "both `work` and `b` do; remove it from one [WF1]"},
      {Plus("roles: [{role_id: r, name: A}, {role_id: r, name: B}]\n"), "[WF2]"},
      {With("[one, two]", "[one, three]"), "9:23: error: mode `work` names the validator `three`"},
      {With("initial_mode: work", "initial_mode: play"), "the modes are work [WF3]"},
      {With("pre_execute", "post_execute"), "must list a `pre_execute` validator [WF3]"},
      {"{protocol_id: p, name: P, initial_mode: m, disagreement_policy: majority, modes: "
       "[{mode_id: m, name: M}], validators: [{validator_id: v, validator_type: llm}]}",
       "[WF4]"},
      {Plus(constraint + "}\n"), "needs a `predicate` or an `expression` [WF5]"},
      {Plus(constraint + ", predicate: magic}\n"), "unknown predicate `magic`"},
      {Plus("    constraints: [{constraint_id: c, description: d, expression: e}]\n" + constraint +
            ", expression: e}\n"),
       "`c` is used twice"},
      {Plus(constraint + ", predicate: no_secrets_in_diff, params: {patterns: {bad: '('}}}\n"),
       "not RE2 syntax"},
      {Plus(constraint + ", predicate: files_in_scope, params: {scope_path: [src]}}\n"),
       "did you mean `scope_paths`"},
      {Plus("modules: [{module_id: m, paths: []}]\n"), "needs at least one path"},
      {Plus("modules: [{module_id: m, paths: [a], validators: [x]}]\n"), "not declared"},
      {Plus("execution: {delivery: local_merge, auto_merge: true}\n"), "keep one"},
      {Plus("execution: {max_retries: 11}\n"), "from 0 to 10, not `11`"},
      {Plus("queue: {parallel_runs: '2'}\n"), "not the text \"2\""},
      {Plus("queue: {speed: 1}\n"), "unknown key `speed`"},
      {With("    name: Work", "    name: Work\n    colour: red"), "unknown key `colour` in a mode"},
      {Plus("protected_paths: ['']\n"), "blank entry"},
      {Plus("protected_paths: docs\n"), "must be a list"},
      {Plus("    tools: [write_file]\n"), "cannot use the tool `write_file`"},
      {With("pre_execute\n    criteria: [", "post_execute\n    scope: wave\n    criteria: ["),
       "only for `pre_execute`"},
      {With("[Short]", "[{Note: unquoted}]"), "put this one in quotes"},
      {With("name: P\n", ""), "needs `name`"},
      {Plus("quorum_threshold: 1.5\n"), "above 0 and at most 1"},
      {Plus("---\nprotected_paths: [x]\n"), "second YAML document"},
      {With("Short", "Caf\xE9"), "not UTF-8"},
      {"", "a protocol is a mapping"},
  };
  for (const auto& [source, expected] : cases) {
    EXPECT_THAT(Report(source), HasSubstr(expected));
    EXPECT_FALSE(LoadProtocol(source).protocol) << expected;
  }
}

TEST(ProtocolTest, WarningsDoNotStopTheLoad) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {Plus("owner: someone\n"), "warning: unknown key `owner` in the protocol; it has no effect"},
      {With("edit,", "edit, assess,"), "`assess`, which grants nothing"},
      {With("security", "qualty"), "did you mean `quality`"},
      {With("unanimous", "quorum"), "fewer than 3"},
      {With("pre_execute\n    criteria: [", "post_execute\n    criteria: ["), "decides alone"},
      {With("unanimous", "any") +
           "  - {validator_id: q, validator_type: quality, severity_cap: warn}\n",
       "can be outvoted"},
      {Plus("global_constraints: [{constraint_id: c, description: d, expression: e}]\n"),
       "enforces nothing"},
      {Plus(
           "global_constraints: [{constraint_id: c, description: d, predicate: files_in_scope}]\n"),
       "has no `expression`"},
      {Plus("modules: [{module_id: a, paths: [src/**]}, {module_id: b, paths: [src/b]}]\n"),
       "`a` and `b` overlap"},
  };
  for (const auto& [source, expected] : cases) {
    EXPECT_THAT(Report(source), HasSubstr(expected));
    EXPECT_TRUE(LoadProtocol(source).protocol) << expected;
  }
}

TEST(ProtocolTest, FilesThatExpandOrNestWithoutEndAreRefused) {
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 60; ++i)
    absl::StrAppend(&bomb, "a", i, ": &a", i, " [*a", i - 1, ", *a", i - 1, "]\n");

  EXPECT_THAT(Report(bomb), HasSubstr("over the limit"));
  EXPECT_THAT(Report("a: " + std::string(5000, '[')), HasSubstr("nested more than"));
  EXPECT_THAT(Report("a: &a [*a]"), HasSubstr("inside its own anchor"));
  EXPECT_THAT(Report(std::string(2'000'000, '#')), HasSubstr("over the limit"));
}

TEST(ProtocolTest, DamageNeverLoadsWithAnErrorOrFailsWithoutOne) {
  Dice dice;
  for (int i = 0; i < 3000; ++i) {
    std::string source(kClean);
    for (int edits = 1 + dice.Below(3); edits > 0; --edits) {
      source.replace(dice.Below(source.size()), dice.Below(4),
                     dice.Pick<std::string>({"", ":", "- ", "\n", "[", "}", ",", "&a ", "*a",
                                             "<<: ", "\t", "'", "? "}));
    }
    const LoadedProtocol loaded = LoadProtocol(source);
    ASSERT_NE(loaded.protocol.has_value(), loaded.findings.has_errors()) << source;
    if (loaded.protocol)
      ASSERT_THAT(ResolveRules(*loaded.protocol, loaded.protocol->initial_mode(), ""), IsOk())
          << source;
  }
}

TEST(ProtocolTest, AModesAndAModulesSettingsWin) {
  const v1::Protocol protocol = Load(
      With("    name: Work", "    name: Work\n    auto_merge: false\n    max_recovery_depth: 0") +
      R"(
    tooling: {test_command: all, timeout: 5}
  - {validator_id: extra, validator_type: llm}
execution: {delivery: local_merge, prepare_command: NONE}
modules: [{module_id: api, paths: [api], validators: [extra, one], tooling: {test_command: part}}]
)");

  const v1::Rules rules = Must(ResolveRules(protocol, "work", "api"));

  EXPECT_EQ(rules.execution().delivery(), v1::DELIVERY_LEAVE_UNMERGED);
  EXPECT_EQ(rules.execution().max_recovery_depth(), 0);
  EXPECT_TRUE(rules.execution().has_prepare_command() &&
              rules.execution().prepare_command().empty());
  EXPECT_EQ(ListIds(rules.validators()), "one, two, extra");
  EXPECT_EQ(rules.validators(1).tooling().test_command(), "part");
  EXPECT_EQ(rules.validators(1).tooling().timeout_seconds(), 5);
}

TEST(ProtocolTest, EveryFileInTheCorpusLoads) {
  SKIP_WITHOUT_CORPUS();
  int count = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(CorpusFolder() / "protocols")) {
    if (entry.path().extension() != ".yml") continue;
    const LoadedProtocol loaded = LoadProtocol(Contents(entry.path()));
    EXPECT_TRUE(loaded.protocol) << loaded.findings.Format(entry.path().native());
    ++count;
  }
  EXPECT_GE(count, 16);
}

}  // namespace
}  // namespace snodo::test
