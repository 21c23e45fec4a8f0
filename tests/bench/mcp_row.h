// From starting `snodo serve` until its reply to `initialize`, against `snodo --version`.
#pragma once

#include "tests/bench/measure.h"

namespace snodo::test {

Row McpStart();

}  // namespace snodo::test
