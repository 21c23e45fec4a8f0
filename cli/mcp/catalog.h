// Lists the tools, and calls one through the controller.
#pragma once

#include "cli/mcp/tool.h"

namespace snodo::mcp {

const Tools& AllTools();

// Those that `mode` grants, as `tools/list` gives them.
Json ListTools(const v1::Mode& mode);

// The result of `tools/call`, in which a tool's failure is a value. NOT_FOUND for a tool that the
// mode does not grant.
absl::StatusOr<Json> CallTool(ServedProject& served, const std::string& name,
                              const Json& arguments);

}  // namespace snodo::mcp
