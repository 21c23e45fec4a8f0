// Turns one round's verdicts into a decision.
#pragma once

#include "snodo/v1/task.pb.h"

namespace snodo {

using Verdicts = google::protobuf::RepeatedPtrField<v1::Verdict>;

// Caps must already have been applied. A verdict that is still awaited halts, as an error does.
v1::Tally TallyVerdicts(v1::Policy policy, const v1::Fraction& quorum_threshold,
                        const Verdicts& verdicts);

inline bool Proceeds(const v1::Tally& tally) {
  return tally.action() == v1::TALLY_ACTION_PROCEED || tally.action() == v1::TALLY_ACTION_LOG;
}

// A warn that no person has settled.
inline bool IsOpenWarn(const v1::Verdict& verdict) {
  return verdict.severity() == v1::SEVERITY_WARN && !verdict.authorized();
}

}  // namespace snodo
