#include "controller/engine/budget.h"

#include "tests/support/testing.h"

namespace snodo::test {
namespace {

TEST(BudgetTest, CallsInAnyOrderNeverPassALimitAndAreRefusedOnlyForWhatHasBeenSpent) {
  Dice dice;
  for (int run = 0; run < 2000; ++run) {
    const int limit = 1 + dice.Below(1000);
    v1::Budget budget;
    Spending spending;
    const int which = dice.Below(3);
    if (which == 0) budget.set_tokens(limit);
    if (which > 0)
      (which == 1 ? budget.mutable_per_day() : budget.mutable_per_month())->set_tokens(limit);
    Spent& spent = which == 0 ? spending.task : which == 1 ? spending.day : spending.month;
    std::vector<int> under_way;
    for (int move = 0; move < 40; ++move) {
      if (!under_way.empty() && dice.OneIn(2)) {
        spent.under_way.set_tokens(spent.under_way.tokens() - under_way.back());
        spent.ended.set_tokens(spent.ended.tokens() + dice.Below(under_way.back() + 1));
        under_way.pop_back();
        continue;
      }
      v1::ModelCall call;
      call.set_most_tokens(1 + dice.Below(300));
      const Admission admission = WeighCall(budget, spending, call);
      ASSERT_EQ(admission.refusal.empty(), spent.ended.tokens() + call.most_tokens() <= limit);
      ASSERT_FALSE(admission.must_wait && under_way.empty());
      if (admission.must_wait || !admission.refusal.empty()) continue;
      under_way.push_back(static_cast<int>(call.most_tokens()));
      spent.under_way.set_tokens(spent.under_way.tokens() + call.most_tokens());
      ASSERT_LE(spent.ended.tokens() + spent.under_way.tokens(), limit);
    }
  }
}

}  // namespace
}  // namespace snodo::test
