// The validators that a council adds to the task which implements its decision.
#pragma once

#include <string>
#include <vector>

#include "snodo/v1/task.pb.h"

namespace snodo {

// Begins their ids, and no id in a protocol.
inline constexpr std::string_view kCouncilPrefix = "council:";

struct CouncilReview {
  std::string reviewer;
  v1::Validator validator;
};

// Each reviewer once as a peer, and once as an adversary.
std::vector<CouncilReview> ReviewsOf(const v1::CouncilLink& link);

// Also makes the policy `unanimous`, or the reviewers' passes could outvote a warn that the
// protocol's own tally would have stopped at.
void AddReviews(const v1::CouncilLink& link, v1::Rules& rules);

}  // namespace snodo
