#include "cli/code/record/usage.h"

#include "common/base/text.h"
#include "common/models/cost.h"

namespace snodo::code {

Json CallToJson(const v1::ModelCall& call) {
  const auto measured = [&](int64_t count) { return call.has_tokens() ? Json(count) : Json(); };
  return {{"model", call.model()},
          {"role", call.role()},
          {"input_tokens", measured(call.tokens().prompt())},
          {"output_tokens", measured(call.tokens().completion())},
          {"cache_read_tokens", measured(call.tokens().cache_read())},
          {"cache_write_tokens", measured(call.tokens().cache_write())},
          {"cost", call.has_cost() ? Json(call.cost()) : Json()},
          {"seconds", call.seconds()}};
}

void Usage::Add(const Json& call) {
  ++calls;
  if (Member(call, "input_tokens").is_null()) ++unmeasured_calls;
  input_tokens += IntMember(call, "input_tokens");
  output_tokens += IntMember(call, "output_tokens");
  cache_read_tokens += IntMember(call, "cache_read_tokens");
  cache_write_tokens += IntMember(call, "cache_write_tokens");
  if (const Json& cost = Member(call, "cost"); cost.is_number()) {
    known_cost += cost.get<double>();
  } else {
    ++calls_of_unknown_cost;
  }
}

Json Usage::ToJson() const {
  const auto measured = [&](int64_t count) {
    return calls > 0 && unmeasured_calls == calls ? Json() : Json(count);
  };
  return {{"usage",
           {{"calls", calls},
            {"unmeasured_calls", unmeasured_calls},
            {"input_tokens", measured(input_tokens)},
            {"output_tokens", measured(output_tokens)},
            {"cache_read_tokens", measured(cache_read_tokens)},
            {"cache_write_tokens", measured(cache_write_tokens)}}},
          {"cost", calls_of_unknown_cost > 0 ? Json() : Json(known_cost)}};
}

std::string Usage::DescribeCost() const {
  if (calls_of_unknown_cost == 0) return Dollars(known_cost);
  return calls_of_unknown_cost == calls ? "unknown" : "over " + Dollars(known_cost);
}

std::string Usage::DescribeTokens(int64_t count) const {
  if (unmeasured_calls == 0) return absl::StrCat(count);
  return unmeasured_calls == calls ? "unknown" : absl::StrCat("over ", count);
}

std::string Usage::Describe() const {
  return absl::StrCat(
      Count(calls, "model call"), "; tokens in ", DescribeTokens(input_tokens),
      cache_read_tokens > 0 ? absl::StrCat(" (", cache_read_tokens, " cached)") : "", ", out ",
      DescribeTokens(output_tokens), "; cost ", DescribeCost());
}

}  // namespace snodo::code
