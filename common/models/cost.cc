#include "common/models/cost.h"

#include <absl/strings/str_format.h>

#include <algorithm>

namespace snodo {
namespace {

double Charge(int64_t tokens, double price) { return static_cast<double>(tokens) * price / 1e6; }

}  // namespace

std::optional<double> CostOf(const v1::ModelFacts& facts, const v1::TokenCounts& tokens) {
  std::optional<double> cost;
  const int64_t fresh =
      std::max<int64_t>(tokens.prompt() - tokens.cache_read() - tokens.cache_write(), 0);
  for (const v1::Price& price : facts.prices()) {
    if (cost && tokens.prompt() <= price.above_tokens()) break;
    cost = Charge(fresh, price.input()) + Charge(tokens.completion(), price.output()) +
           Charge(tokens.cache_read(), price.cache_read()) +
           Charge(tokens.cache_write(), price.cache_write());
  }
  return cost;
}

std::optional<double> MostCostOf(const v1::ModelFacts& facts, int64_t prompt, int64_t completion) {
  std::optional<double> most;
  for (const v1::Price& price : facts.prices()) {
    if (most && prompt <= price.above_tokens()) break;
    const double dearest = std::max({price.input(), price.cache_read(), price.cache_write()});
    most = std::max(most.value_or(0), Charge(prompt, dearest) + Charge(completion, price.output()));
  }
  return most;
}

std::string Dollars(double amount) {
  return absl::StrFormat("$%.*f", amount == 0 || amount >= 1 ? 2 : amount >= 0.001 ? 4 : 6, amount);
}

}  // namespace snodo
