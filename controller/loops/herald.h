// Sends what is in the outbox.
#pragma once

#include "controller/core/backend.h"

namespace snodo {

// Returns once the controller is stopping.
void SendNotices(Backend& backend);

}  // namespace snodo
