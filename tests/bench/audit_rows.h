// The rows that time the audit chain, as events a second.
#pragma once

#include "tests/bench/measure.h"

namespace snodo::test {

// Each append commits by itself if `beside_changes`, as those of a task's transition do.
Row AppendRate(bool beside_changes);
Row VerifyRate();

}  // namespace snodo::test
