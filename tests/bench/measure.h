// What every row is made of.
#pragma once

#include <absl/time/clock.h>

#include <algorithm>
#include <functional>
#include <vector>

namespace snodo::test {

inline double Milliseconds(const std::function<void()>& work) {
  const absl::Time start = absl::Now();
  work();
  return absl::ToDoubleMilliseconds(absl::Now() - start);
}

inline double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

struct Row {
  double ours;
  double baseline;
};

}  // namespace snodo::test
