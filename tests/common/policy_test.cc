#include "common/protocol/policy.h"

#include <absl/strings/str_split.h>

#include "common/protocol/load.h"
#include "common/protocol/words.h"
#include "tests/support/paths.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

v1::Fraction Quorum(const std::string& setting = "") {
  return LoadProtocol(
             "protocol_id: p\nname: P\ninitial_mode: m\nmodes: [{mode_id: m, name: M}]\n"
             "validators: [{validator_id: v, validator_type: llm}]\n" +
             setting)
      .protocol->quorum_threshold();
}

Verdicts Votes(int passes, int warns, int blockers) {
  Verdicts verdicts;
  for (int i = 0; i < passes + warns + blockers; ++i) {
    verdicts.Add()->set_severity(i < passes           ? v1::SEVERITY_PASS
                                 : i < passes + warns ? v1::SEVERITY_WARN
                                                      : v1::SEVERITY_BLOCKER);
  }
  return verdicts;
}

TEST(PolicyTest, PassesNeededForOneToSevenValidators) {
  const auto needed = [](v1::Policy policy) {
    std::string counts;
    for (int total = 1; total <= 7; ++total) {
      int passes = 0;
      while (!Proceeds(TallyVerdicts(policy, Quorum(), Votes(passes, total - passes, 0)))) ++passes;
      absl::StrAppend(&counts, passes);
    }
    return counts;
  };

  EXPECT_EQ(needed(v1::POLICY_UNANIMOUS), "1234567");
  EXPECT_EQ(needed(v1::POLICY_MAJORITY), "1223344");
  EXPECT_EQ(needed(v1::POLICY_QUORUM), "1223445");
  EXPECT_EQ(needed(v1::POLICY_ANY), "1111111");
}

TEST(PolicyTest, NoPolicyAndNoPersonOutvotesABlockerAnErrorOrSilence) {
  Dice dice;
  const v1::Fraction quorum = Quorum("quorum_threshold: 0.01");
  for (int i = 0; i < 5000; ++i) {
    Verdicts verdicts = Votes(dice.Below(8), dice.Below(3), 0);
    v1::Verdict& odd = *verdicts.Add();
    odd.set_error(dice.OneIn(2));
    odd.set_severity(
        odd.error() ? static_cast<v1::Severity>(dice.Below(4))
                    : dice.Pick<v1::Severity>({v1::SEVERITY_BLOCKER, v1::SEVERITY_UNSPECIFIED}));
    verdicts.SwapElements(dice.Below(verdicts.size()), verdicts.size() - 1);
    for (v1::Verdict& verdict : verdicts) verdict.set_authorized(dice.OneIn(2));

    ASSERT_EQ(TallyVerdicts(static_cast<v1::Policy>(1 + dice.Below(4)), quorum, verdicts).action(),
              v1::TALLY_ACTION_HALT);
  }
  EXPECT_EQ(TallyVerdicts(v1::POLICY_UNANIMOUS, quorum, {}).action(), v1::TALLY_ACTION_HALT);
}

TEST(PolicyTest, AWarnThatNeedsAPersonEscalatesUntilOneSigns) {
  Verdicts verdicts = Votes(5, 1, 0);
  verdicts[5].set_needs_person(true);
  EXPECT_EQ(TallyVerdicts(v1::POLICY_ANY, Quorum(), verdicts).action(), v1::TALLY_ACTION_ESCALATE);

  verdicts[5].set_authorized(true);
  EXPECT_EQ(TallyVerdicts(v1::POLICY_UNANIMOUS, Quorum(), verdicts).action(),
            v1::TALLY_ACTION_PROCEED);
}

TEST(PolicyTest, ReproducesTheOriginalsTable) {
  SKIP_WITHOUT_CORPUS();
  const std::string table = Contents(CorpusFolder() / "policy-table.csv");
  const std::vector<std::string> rows =
      absl::StrSplit(table, absl::ByAnyChar("\r\n"), absl::SkipEmpty());
  const v1::Fraction quorum = Quorum("quorum_threshold: 0.67");
  ASSERT_GT(rows.size(), 400U);
  for (size_t i = 1; i < rows.size(); ++i) {
    const std::vector<std::string> cells = absl::StrSplit(rows[i], ',');
    const v1::Tally tally =
        TallyVerdicts(*ParseWord<v1::Policy>(cells[0]), quorum,
                      Votes(std::stoi(cells[1]), std::stoi(cells[2]), std::stoi(cells[3])));
    EXPECT_EQ(Word(tally.action()), cells[4]) << rows[i];
  }
}

}  // namespace
}  // namespace snodo::test
