// Keeps each lane's tasks built on one another.
#pragma once

#include "controller/core/backend.h"

namespace snodo {

// Runs until the backend is stopping. Any number of controllers may do this at once: it keeps no
// state, and the engine refuses work that has been overtaken.
void BuildLanes(Backend& backend);

}  // namespace snodo
