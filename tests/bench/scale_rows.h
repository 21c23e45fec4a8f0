// The rows that are timed with 100,000 tasks and a million events stored.
#pragma once

#include <optional>

#include "tests/bench/measure.h"
#include "tests/bench/scene.h"

namespace snodo::test {

// Filled on first use, and shared by the rows.
class LargeStore {
 public:
  Scene& scene();

  // Also prints a line for each command.
  Row SlowestListing();
  Row WholeTask();
  // Says how to reach it, and keeps it until Ctrl-C, for profiling by hand.
  void Hold();

 private:
  std::optional<Scene> scene_;
};

}  // namespace snodo::test
