// Acts on what the controller found when it read a change.
#pragma once

#include <string_view>

#include "controller/engine/draft.h"

namespace snodo {

struct Refusal {
  // A constraint's id, or `protected_paths`.
  std::string rule;
  std::string finding;
};

// Why `change` may go no further; empty if it may.
std::vector<Refusal> RefusalsOf(const v1::Change& change);
std::string DescribeRefusals(const std::vector<Refusal>& refusals);

// Records the violations of the current stage's change. Returns false if the task has halted.
bool EnforceConstraints(Draft& draft, std::string_view phase);

}  // namespace snodo
