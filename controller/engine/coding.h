// Starts a coder, and takes what it leaves.
#pragma once

#include "controller/engine/draft.h"

namespace snodo {

// Issues a token on the proposal's verdicts, and spends it on the coder's step.
void DispatchCoder(Draft& draft);

void OnCoderFinished(Draft& draft, const input::StepFinished& finished);

// Makes `change` the work of the current attempt.
void TakeChange(Draft& draft, const v1::Change& change);

// The commit in which the task's work lands on `parent`.
v1::CommitTemplate CommitFor(const v1::Task& task, const std::string& parent, absl::Time time);

}  // namespace snodo
