#include "controller/auth/throttle.h"

#include "tests/support/testing.h"

namespace snodo::test {
namespace {

TEST(ThrottleTest, NoStretchOfTimeHoldsMoreCallsThanItsRateAndOneBurst) {
  Dice dice;
  Throttle throttle;
  absl::Time now = absl::UnixEpoch();
  std::vector<absl::Time> admitted;
  for (int i = 0; i < 3000; ++i) {
    now += absl::Milliseconds(dice.OneIn(500) ? 30'000 : dice.Below(50));
    if (!throttle.Enter("busy", {.per_second = 4, .at_once = 1}, now).ok()) continue;
    throttle.Leave("busy");
    admitted.push_back(now);
  }
  ASSERT_GT(admitted.size(), 200U);
  for (size_t first = 0; first < admitted.size(); ++first) {
    for (size_t last = first; last < admitted.size(); ++last)
      ASSERT_LE(last - first, 4 * (absl::ToDoubleSeconds(admitted[last] - admitted[first]) + 10));
  }
  EXPECT_THAT(throttle.Enter("quiet", {.per_second = 4, .at_once = 1}, now), IsOk());
  EXPECT_THAT(throttle.Enter("quiet", {.per_second = 4, .at_once = 1}, now + absl::Hours(1)),
              StatusIs(StatusCode::kResourceExhausted));
}

}  // namespace
}  // namespace snodo::test
