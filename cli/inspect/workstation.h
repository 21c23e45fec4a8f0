// What this machine lacks to run tasks under some rules.
#pragma once

#include <vector>

#include "cli/inspect/readiness.h"
#include "common/project/markers.h"

namespace snodo {

// `rules` has an entry for each mode. `has_file` looks in the project's folder.
std::vector<ReadinessFinding> CheckWorkstation(const Config& config,
                                               const std::vector<v1::Rules>& rules,
                                               const HasFile& has_file);

}  // namespace snodo
