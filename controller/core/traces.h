// The controller's part of each task's trace.
#pragma once

#include "controller/engine/engine.h"

namespace snodo {

// When a job has just ended, records it. The first is the trace's root.
void TraceTransition(const Transition& transition);

}  // namespace snodo
