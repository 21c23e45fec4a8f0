// Answers the offers that no CLI does: those to remotes and to integration branches.
#pragma once

#include "controller/core/backend.h"

namespace snodo {

// Runs until the backend is stopping. Any number of controllers may do this at once.
void RunErrands(Backend& backend);

}  // namespace snodo
