// Does what a plan's move asks for.
#pragma once

#include "controller/core/backend.h"

namespace snodo {

// Stores the move with its effect, or else changes nothing. `plan` is what it was decided on.
absl::Status CarryOut(Backend& backend, const v1::Plan& plan, PlanMove move);

}  // namespace snodo
