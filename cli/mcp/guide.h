// What a server tells its agent. The text is in guide/, and a paragraph that names a tool which the
// mode lacks is left out.
#pragma once

#include "cli/mcp/served_project.h"

namespace snodo::mcp {

std::string Instructions(const ServedProject::Scope& scope);

// With an empty `topic`, the loop and the names of the other topics.
absl::StatusOr<std::string> Guide(const v1::Mode& mode, const std::string& topic);

}  // namespace snodo::mcp
