#include "cli/flow/usage.h"

#include "common/base/text.h"
#include "common/models/cost.h"
#include "common/task/task.h"

namespace snodo {
namespace {

using Entries = google::protobuf::RepeatedPtrField<v1::Usage>;

v1::Usage SumWhere(const Entries& entries, const std::function<bool(const v1::Usage&)>& chosen) {
  Entries sum;
  sum.Add();
  for (v1::Usage entry : entries) {
    if (!chosen(entry)) continue;
    entry.clear_role();
    entry.clear_model();
    entry.clear_validator_id();
    AddUsage(entry, sum);
  }
  return sum[0];
}

Json SumsBy(const Entries& entries, const std::string& (v1::Usage::*key)() const) {
  Json sums = Json::object();
  for (const v1::Usage& entry : entries) {
    const std::string& name = (entry.*key)();
    if (!name.empty())
      sums[name] = UsageJson(
          SumWhere(entries, [&](const v1::Usage& other) { return (other.*key)() == name; }));
  }
  return sums;
}

}  // namespace

Json UsageJson(const v1::Usage& usage) {
  const bool unmeasured = usage.calls() > 0 && usage.unmeasured_calls() == usage.calls();
  const auto count = [&](int64_t tokens) { return unmeasured ? Json() : Json(tokens); };
  const int64_t unpriced = usage.calls() - usage.priced_calls();
  return {{"calls", usage.calls()},
          {"prompt_tokens", count(usage.prompt_tokens())},
          {"completion_tokens", count(usage.completion_tokens())},
          {"cached_tokens", count(usage.cached_tokens())},
          {"unmeasured_calls", usage.unmeasured_calls()},
          {"cost", unpriced == 0 ? Json(usage.cost()) : Json()},
          {"known_cost", usage.priced_calls() > 0 || unpriced == 0 ? Json(usage.cost()) : Json()},
          {"unpriced_calls", unpriced}};
}

std::string DescribeTokens(const v1::Usage& usage) {
  if (usage.calls() > 0 && usage.unmeasured_calls() == usage.calls()) return "not measured";
  return absl::StrCat(
      usage.prompt_tokens(), " in, ", usage.completion_tokens(), " out",
      usage.unmeasured_calls() > 0
          ? absl::StrCat(" (and ", Count(usage.unmeasured_calls(), "call"), " not measured)")
          : "");
}

std::string DescribeCost(const v1::Usage& usage) {
  const int64_t unpriced = usage.calls() - usage.priced_calls();
  if (unpriced == 0) return usage.calls() == 0 ? "none" : Dollars(usage.cost());
  return absl::StrCat("partial (", usage.priced_calls() > 0 ? Dollars(usage.cost()) + ", and " : "",
                      Count(unpriced, "call"), " with no price)");
}

void UsageTotals::Add(const Entries& usage) {
  for (const v1::Usage& entry : usage) AddUsage(entry, entries_);
}

v1::Usage UsageTotals::Sum() const {
  return SumWhere(entries_, [](const v1::Usage&) { return true; });
}

Json UsageTotals::ToJson() const {
  Json json = UsageJson(Sum());
  json["by_role"] = SumsBy(entries_, &v1::Usage::role);
  json["by_validator"] = SumsBy(entries_, &v1::Usage::validator_id);
  json["by_model"] = SumsBy(entries_, &v1::Usage::model);
  return json;
}

}  // namespace snodo
