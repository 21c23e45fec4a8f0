// Acts on what the controller found when it read a change.
#pragma once

#include <string_view>

#include "controller/engine/draft.h"

namespace snodo {

// Records the violations of the current stage's change. Returns false if the task has halted.
bool EnforceConstraints(Draft& draft, std::string_view phase);

}  // namespace snodo
