// What the controller's and the worker's `main` have in common.
#pragma once

#include <functional>

#include "common/base/cancellation.h"
#include "common/base/status.h"

namespace snodo {

// Parses flags, sets up logging and signals, and calls `run`, which should return once `stop` is
// cancelled. Returns the exit code.
int DaemonMain(int argc, char** argv, const char* usage,
               const std::function<absl::Status(const Cancellation& stop)>& run);

}  // namespace snodo
