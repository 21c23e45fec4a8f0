// Writes plans. An edit leaves every other line of `plan.yml` as it was.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/plans/plan_files.h"

namespace snodo {

// The description in lower case, with `_` for spaces, cut to 40 characters.
std::string DefaultPlanName(std::string_view description);

// With one empty wave. `intent_ref` names an intent record, or is empty.
absl::Status CreatePlan(const Path& project_root, const std::string& name,
                        const std::string& intent, const std::string& intent_ref = "");

// For a wave that exists, only sets its dependencies, if any are given.
absl::Status AddWave(const PlanFiles& plan, int id,
                     const std::optional<std::vector<int>>& depends_on);

struct NewPlanTask {
  std::string id;
  std::string spec;
  std::string module;
  std::string parent;
  int max_depth = 0;
  bool replace = false;
};

// Adds its wave too, if need be.
absl::Status AddTask(const PlanFiles& plan, const NewPlanTask& task);

}  // namespace snodo
