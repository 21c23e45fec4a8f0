// The row that times `snodo code`, and its comparison with other coding agents.
#pragma once

#include "tests/bench/measure.h"

namespace snodo::test {

// From the start of `snodo code -p` to its first request, against `snodo --version`.
Row CodeStart();

// Prints a table of `snodo code`, opencode and codex on one scripted task. The others are under
// SNODO_REAL_CODERS. Run it where there is only loopback, as `./dev bench --agents` does.
void CompareAgents();

}  // namespace snodo::test
