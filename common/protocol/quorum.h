// The threshold of the policy `quorum`, as people write it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "snodo/v1/protocol.pb.h"

namespace snodo {

inline constexpr std::string_view kDefaultQuorum = "2/3";
inline constexpr std::string_view kQuorumForm =
    "a fraction above 0 and at most 1, such as 0.75 or 2/3";

// Exact, so that 2 of 3 meets two thirds and misses 0.67. Nothing unless `text` has that form.
std::optional<v1::Fraction> ParseQuorum(std::string_view text);

std::string DescribeQuorum(const v1::Fraction& quorum);

}  // namespace snodo
