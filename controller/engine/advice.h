// Where a council meets a task: its advice on a pending decision, and its decision as a spec.
#pragma once

#include <string>

#include "controller/engine/draft.h"
#include "snodo/v1/council.pb.h"

namespace snodo {

// Sets the problem, the background and the code of a deliberation on the task's pending decision.
// `diff` is of the change that is in question, if there is one.
absl::Status PutToCouncil(const v1::Task& task, std::string_view diff,
                          v1::Deliberation& deliberation);

// For one that is decided.
input::Advise AdviceOf(const v1::Deliberation& deliberation);
// ABORTED if the questions have changed since they were put.
absl::Status Handle(Draft& draft, const input::Advise& input);

// Sets the spec, the background and the cast of the task that implements the decision.
absl::Status DescribeChange(const v1::Deliberation& deliberation, input::Submit& submit);

}  // namespace snodo
