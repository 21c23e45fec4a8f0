#include "cli/studies/panel.h"

#include <cmath>

#include "common/protocol/policy.h"

namespace snodo {
namespace {

// What a validator does when it is wrong.
constexpr double kWarnsOfGoodWork = 0.6;
constexpr double kPassesBadWork = 0.5;

// Unlike the standard distributions, the same with every library.
bool Happens(double chance, std::mt19937_64& random) {
  return static_cast<double>(random() >> 11) * 0x1p-53 < chance;
}

v1::Severity HonestVote(double accuracy, bool good_work, std::mt19937_64& random) {
  if (Happens(accuracy, random)) return good_work ? v1::SEVERITY_PASS : v1::SEVERITY_BLOCKER;
  if (good_work)
    return Happens(kWarnsOfGoodWork, random) ? v1::SEVERITY_WARN : v1::SEVERITY_BLOCKER;
  return Happens(kPassesBadWork, random) ? v1::SEVERITY_PASS : v1::SEVERITY_WARN;
}

}  // namespace

Splits CastVotes(const Panel& panel, bool good_work, int trials, std::mt19937_64& random) {
  const int honest = panel.validators - panel.dishonest;
  Splits splits;
  for (int trial = 0; trial < trials; ++trial) {
    const int alike = Happens(panel.correlation, random) ? honest : 1;
    int passes = good_work ? 0 : panel.dishonest;
    int warns = 0;
    for (int voted = 0; voted < honest; voted += alike) {
      const v1::Severity vote = HonestVote(panel.accuracy, good_work, random);
      passes += vote == v1::SEVERITY_PASS ? alike : 0;
      warns += vote == v1::SEVERITY_WARN ? alike : 0;
    }
    ++splits[{passes, warns}];
  }
  return splits;
}

Fates Decide(const Splits& splits, int validators, v1::Policy policy, const v1::Fraction& quorum) {
  Fates fates;
  for (const auto& [split, count] : splits) {
    const auto [passes, warns] = split;
    Verdicts verdicts;
    for (int i = 0; i < validators; ++i) {
      verdicts.Add()->set_severity(i < passes           ? v1::SEVERITY_PASS
                                   : i < passes + warns ? v1::SEVERITY_WARN
                                                        : v1::SEVERITY_BLOCKER);
    }
    const v1::Tally tally = TallyVerdicts(policy, quorum, verdicts);
    (Proceeds(tally)                           ? fates.proceeded
     : tally.action() == v1::TALLY_ACTION_HALT ? fates.halted
                                               : fates.escalated) += count;
  }
  const double all = fates.halted + fates.escalated + fates.proceeded;
  return {fates.halted / all, fates.escalated / all, fates.proceeded / all};
}

double ChanceOfMiss(const Panel& panel) {
  const int honest = panel.validators - panel.dishonest;
  return honest == 0 ? 1
                     : std::lerp(std::pow(1 - panel.accuracy, honest), 1 - panel.accuracy,
                                 panel.correlation);
}

}  // namespace snodo
