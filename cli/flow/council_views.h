// Deliberations as commands, MCP and HTTP show them.
#pragma once

#include <string>

#include "cli/flow/council.h"

namespace snodo {

// What a list shows.
Json DeliberationSummaryJson(const v1::Deliberation& deliberation);
// The result, each first position, what was said and what it cost.
Json DeliberationJson(const v1::Deliberation& deliberation);
Json StatementJson(const v1::Statement& statement);

std::string DescribeSeats(const v1::Deliberation& deliberation);
std::string DescribeStatement(const v1::Statement& statement);
// Each first position beside the decision, then the dissent and the cost. Or why there is none.
std::string DescribeResult(const v1::Deliberation& deliberation);

// Prints each statement as it comes, to standard error if `aside`, and who is still at work.
// CANCELLED on Ctrl-C.
absl::StatusOr<v1::Deliberation> ShowLive(const ConnectedProject& open,
                                          const v1::Deliberation& started, bool aside);

// Empty, and null, unless the task has advice on its present questions.
std::string DescribeAdvice(const v1::Task& task);
Json AdviceJson(const v1::Task& task);

}  // namespace snodo
