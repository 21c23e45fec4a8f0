// The process that runs the local stack: PostgreSQL, a controller and a worker.
#pragma once

#include "cli/local/layout.h"

namespace snodo {

// Restarts any of them that dies. Returns after stopping them all, on SIGTERM or when the
// controller has been idle. The caller holds the stack's lock.
absl::Status Supervise(const StackLayout& layout);

}  // namespace snodo
