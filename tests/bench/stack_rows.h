// What the local stack costs: the time that it takes to start, and its memory.
#pragma once

#include "tests/bench/measure.h"
#include "tests/bench/scene.h"

namespace snodo::test {

Row ColdStart();
void PrintMemory(Scene& scene);

}  // namespace snodo::test
