// Times the calls that each page of the web console makes as it opens.
#pragma once

#include "tests/bench/scene.h"

namespace snodo::test {

// `scene` has a long history, and its console has not been opened.
void PrintConsolePages(const Scene& scene);

}  // namespace snodo::test
