// How people start a task, start it again, and end it.
#pragma once

#include "controller/engine/draft.h"

namespace snodo {

absl::Status Handle(Draft& draft, const input::Submit& input);
absl::Status Handle(Draft& draft, const input::Retry& input);
absl::Status Handle(Draft& draft, const input::Cancel& input);
absl::Status Handle(Draft& draft, const input::Abandon& input);
absl::Status Handle(Draft& draft, const input::Review& input);
absl::Status Handle(Draft& draft, const input::FinishByHand& input);

std::string SpecAfterRetry(const v1::Task& task, const input::Retry& retry);

// Refuses a mode that may not bring in new code.
absl::Status CheckLaunch(const input::Launch& launch, bool needs_coder);

absl::Status CheckNotClosed(const v1::Task& task);

// Takes the caller's current models and sandbox for a task that is already under way.
absl::Status AdoptSettings(v1::Task& task, const v1::RunSettings& settings);

}  // namespace snodo
