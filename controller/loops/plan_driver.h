// Keeps running plans moving.
#pragma once

#include "controller/core/backend.h"

namespace snodo {

// Runs until the backend is stopping. Any number of controllers may do this at once: it keeps no
// state, and the store refuses a move that has been overtaken.
void DrivePlans(Backend& backend);

}  // namespace snodo
