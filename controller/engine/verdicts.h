// How each kind of validator is asked, and how what comes back becomes a verdict.
#pragma once

#include <optional>

#include "controller/engine/draft.h"

namespace snodo {

// The test command for `validator`: its own, or the one detected. Empty if there is none.
std::string TestCommand(const v1::Task& task, const v1::Validator& validator);
// What a validator that is no judge runs, or ran, in the round of `stage`.
std::string CommandAt(const v1::Task& task, const v1::Validator& validator, v1::Stage stage);

// Returns the verdict if it is known without a worker; otherwise starts the step that will tell.
std::optional<v1::Verdict> AskValidator(Draft& draft, const v1::Validator& validator);

// Before any cap.
v1::Verdict ReadVerdict(Draft& draft, const v1::Validator& validator, const v1::StepResult& result);

v1::Verdict ApplyCap(const v1::Validator& validator, v1::Verdict verdict);

// A blocker that this judge gave before, to any task, for the same spec and change.
std::optional<v1::Verdict> StandingBlocker(Draft& draft, const v1::Validator& validator);

std::string BlockerScopeOf(std::string_view spec);

}  // namespace snodo
