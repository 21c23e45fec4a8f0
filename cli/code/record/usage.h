// Tokens and cost, summed over model calls.
#pragma once

#include <string>

#include "common/base/json.h"
#include "snodo/v1/worker_service.pb.h"

namespace snodo::code {

// A call as an event's `usage` lists it. What was not measured is null.
Json CallToJson(const v1::ModelCall& call);

struct Usage {
  void Add(const Json& call);
  // `usage`, and `cost`, which is null unless that of every call is known.
  Json ToJson() const;
  std::string DescribeCost() const;
  // One of the counts below, allowing for calls that reported none.
  std::string DescribeTokens(int64_t count) const;
  std::string Describe() const;

  int64_t calls = 0;
  // With the cached ones.
  int64_t input_tokens = 0;
  int64_t output_tokens = 0;
  int64_t cache_read_tokens = 0;
  int64_t cache_write_tokens = 0;
  double known_cost = 0;
  int64_t calls_of_unknown_cost = 0;
  int64_t unmeasured_calls = 0;
};

}  // namespace snodo::code
