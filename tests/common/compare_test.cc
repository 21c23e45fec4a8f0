#include "common/protocol/compare.h"

#include <absl/strings/str_replace.h>

#include "common/protocol/load.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

constexpr const char* kStrict = R"(protocol_id: p
name: P
initial_mode: work
disagreement_policy: unanimous
quorum_threshold: 0.8
protected_paths: [ci, docs]
execution: {approvals: 2, max_retries: 1}
modes: [{mode_id: work, name: Work, tools: [edit], validators: [a, b]}]
validators:
  - {validator_id: a, validator_type: llm, criteria: [one, two]}
  - {validator_id: b, validator_type: command, tooling: {command: lint}}
global_constraints:
  - {constraint_id: scope, description: d, expression: e, predicate: files_in_scope, params: {scope_paths: [src]}}
)";

v1::Protocol Edited(const std::string& from, const std::string& to) {
  const LoadedProtocol loaded = LoadProtocol(absl::StrReplaceAll(kStrict, {{from, to}}));
  if (!loaded.protocol) throw std::runtime_error(loaded.findings.Format(to));
  return *loaded.protocol;
}

bool Loosens(const v1::Protocol& before, const v1::Protocol& after) {
  const std::vector<ProtocolChange> changes = CompareProtocols(before, after);
  EXPECT_THAT(changes, Not(IsEmpty()));
  return std::ranges::any_of(changes, &ProtocolChange::loosens);
}

TEST(CompareTest, EachWayOfLooseningIsNamedAndUndoingItIsNot) {
  const v1::Protocol strict = Edited("", "");
  EXPECT_THAT(CompareProtocols(strict, Edited("[a, b]", "[b,  a]")), IsEmpty());
  for (const auto& [from, to] : Files{{"unanimous", "any"},
                                      {"0.8", "0.5"},
                                      {"[ci, docs]", "[ci]"},
                                      {"approvals: 2", "approvals: 1"},
                                      {"max_retries: 1", "max_retries: 5"},
                                      {"[edit]", "[edit, merge]"},
                                      {"[a, b]", "[a]"},
                                      {"[one, two]", "[one]"},
                                      {"type: llm", "type: llm, severity_cap: warn"},
                                      {"[src]", "[src, ci]"},
                                      {"description: d", "description: d, severity: warn"}}) {
    EXPECT_TRUE(Loosens(strict, Edited(from, to))) << to;
    EXPECT_FALSE(Loosens(Edited(from, to), strict)) << to;
  }
}

TEST(CompareTest, WhatCannotBeWeighedCountsAsLooseningBothWays) {
  for (const auto& [from, to] : Files{{"command: lint", "command: check"}, {"two", "three"}}) {
    EXPECT_TRUE(Loosens(Edited("", ""), Edited(from, to)));
    EXPECT_TRUE(Loosens(Edited(from, to), Edited("", "")));
  }
  EXPECT_FALSE(Loosens(Edited("", ""), Edited("name: Work", "name: Labour")));
}

}  // namespace
}  // namespace snodo::test
