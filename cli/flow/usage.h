// Tokens and cost as commands show them. What was not measured is never shown as zero.
#pragma once

#include <string>

#include "common/base/json.h"
#include "snodo/v1/task.pb.h"

namespace snodo {

Json UsageJson(const v1::Usage& usage);
std::string DescribeTokens(const v1::Usage& usage);
std::string DescribeCost(const v1::Usage& usage);

class UsageTotals {
 public:
  void Add(const google::protobuf::RepeatedPtrField<v1::Usage>& usage);

  v1::Usage Sum() const;
  // With sums by role, validator and model.
  Json ToJson() const;
  std::string Tokens() const { return DescribeTokens(Sum()); }
  std::string Cost() const { return DescribeCost(Sum()); }
  const google::protobuf::RepeatedPtrField<v1::Usage>& entries() const { return entries_; }

 private:
  google::protobuf::RepeatedPtrField<v1::Usage> entries_;
};

}  // namespace snodo
