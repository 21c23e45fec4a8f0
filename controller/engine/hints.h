// What a person can do about a task that has stopped.
#pragma once

#include <string>

#include "common/base/status.h"
#include "snodo/v1/task.pb.h"

namespace snodo {

// Times that the gate has turned the task down, the present one included. Faults do not count.
int CountFailures(const v1::Task& task);

absl::Status CheckRetryAllowed(const v1::Task& task, const v1::Rules& rules);

// Only remedies that apply to `task.halt()`. Commands in it hold no text of users or models.
std::string HintFor(const v1::Task& task);

// For an integration branch that conflicts with its target.
std::string HandMergeRemedy(const v1::Checkout& target, const std::string& branch);

// Whether `task land` halted with no verdict, and so may be run again.
bool HandoffWentUnjudged(const v1::Task& task);

}  // namespace snodo
