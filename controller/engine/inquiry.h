// A task that only asks what some validators say. Nothing of it is coded or delivered.
#pragma once

#include "controller/engine/draft.h"

namespace snodo {

// Refuses an inquiry that names no validator that could answer it.
absl::Status CheckInquiry(const input::Submit& input);

// Once its one round has passed.
void FinishInquiry(Draft& draft);

}  // namespace snodo
