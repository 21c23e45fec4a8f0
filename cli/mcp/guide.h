// What a server tells its agent. The text is in guide/, and a paragraph that names a tool which the
// mode lacks is left out.
#pragma once

#include "cli/mcp/served_project.h"

namespace snodo::mcp {

std::string Instructions(const ServedProject::Scope& scope);

// With an empty `topic`, the loop and the names of the other topics.
absl::StatusOr<std::string> Guide(const ServedProject::Scope& scope, const std::string& topic);

// For `run_plan` and `queue_run`, which a mode may be granted and yet be unable to use: why, and
// who can. Empty if this mode can.
std::string WhoElseRuns(const ServedProject::Scope& scope, std::string_view tool);

}  // namespace snodo::mcp
