// The checks that relate one part of a plan to another.
#pragma once

#include <set>

#include "cli/plans/plan_files.h"

namespace snodo {

// Adds to the plan's errors and warnings.
void VerifyPlan(PlanFiles& plan);

// The task's parent, that one's parent, and so on, ending before any repeat.
std::vector<std::string> Ancestors(const PlanFiles& plan, const std::string& task_id);

}  // namespace snodo
