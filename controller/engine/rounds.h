// A round: every validator of one stage gives a verdict, and the tally says what comes next.
#pragma once

#include "controller/engine/draft.h"

namespace snodo {

// Those who judge the task's current stage. They point into its rules.
std::vector<const v1::Validator*> ValidatorsOf(const v1::Task& task);

// Checks the constraints first, so that a change that breaks one is shown to no judge.
void StartRound(Draft& draft, v1::Stage stage);

void OnValidatorFinished(Draft& draft, const std::string& validator_id,
                         const v1::StepResult& result);

// Tallies the current round, whose verdicts are all in, and acts on the result.
void ConcludeRound(Draft& draft);

// Halts for a step that reached no answer.
void HaltOnFault(Draft& draft, const v1::Fault& fault);

// The gravest verdicts of the current round, on one line.
std::string DescribeFailures(const v1::Task& task);

}  // namespace snodo
