// A pending decision, in words.
#pragma once

#include <string>

#include "snodo/v1/task.pb.h"

namespace snodo {

// With what an agent proposes, if one has, on a further line.
std::string DescribeQuestion(const v1::PendingDecision& question);

}  // namespace snodo
