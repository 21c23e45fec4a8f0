#include "common/protocol/policy.h"

#include <absl/strings/str_cat.h>

#include "common/base/text.h"
#include "common/protocol/words.h"

namespace snodo {
namespace {

bool IsMet(v1::Policy policy, const v1::Fraction& quorum, int64_t passes, int64_t total) {
  switch (policy) {
    case v1::POLICY_MAJORITY:
      return 2 * passes > total;
    case v1::POLICY_QUORUM:
      return passes > 0 && passes * quorum.denominator() >= total * quorum.numerator();
    case v1::POLICY_ANY:
      return passes >= 1;
    default:
      return passes == total;
  }
}

}  // namespace

v1::Tally TallyVerdicts(v1::Policy policy, const v1::Fraction& quorum_threshold,
                        const Verdicts& verdicts) {
  int passes = 0;
  int warns = 0;
  int blockers = 0;
  int errors = 0;
  bool needs_person = false;
  for (const v1::Verdict& verdict : verdicts) {
    if (verdict.error() || verdict.severity() == v1::SEVERITY_UNSPECIFIED) {
      ++errors;
    } else if (IsOpenWarn(verdict)) {
      ++warns;
      needs_person |= verdict.needs_person();
    } else if (verdict.severity() == v1::SEVERITY_PASS || verdict.severity() == v1::SEVERITY_WARN) {
      ++passes;
    } else {
      ++blockers;
    }
  }
  v1::Tally tally;
  tally.set_pass_count(passes);
  tally.set_warn_count(warns);
  tally.set_blocker_count(blockers + errors);
  tally.set_total_count(verdicts.size());
  const auto decide = [&](v1::TallyAction action, const auto&... justification) {
    tally.set_action(action);
    tally.set_justification(absl::StrCat(justification...));
    return tally;
  };
  if (verdicts.empty()) return decide(v1::TALLY_ACTION_HALT, "no validator gave a result");
  if (errors > 0)
    return decide(v1::TALLY_ACTION_HALT, Count(errors, "validator"), " reached no verdict");
  if (blockers > 0) return decide(v1::TALLY_ACTION_HALT, Count(blockers, "blocker"));

  const std::string score = absl::StrCat(passes, " of ", verdicts.size(), " passed");
  if (!IsMet(policy, quorum_threshold, passes, verdicts.size())) {
    return decide(v1::TALLY_ACTION_ESCALATE, score, ", which does not meet `", Word(policy), "`");
  }
  if (needs_person)
    return decide(v1::TALLY_ACTION_ESCALATE, score, ", and a warning needs a person");
  return decide(warns > 0 ? v1::TALLY_ACTION_LOG : v1::TALLY_ACTION_PROCEED, score,
                ", which meets `", Word(policy), "`");
}

}  // namespace snodo
