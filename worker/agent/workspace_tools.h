// An agent's tools in a task's workspace.
#pragma once

#include <string>
#include <vector>

#include "worker/agent/tool.h"
#include "worker/workspace/workspace.h"

namespace snodo {

// The file tools refuse to change `.snodo/` and `protected_paths`. No command runs past `deadline`.
// `workspace` must outlive the tools.
std::vector<Tool> WorkspaceTools(Workspace& workspace, std::vector<std::string> protected_paths,
                                 absl::Time deadline);

}  // namespace snodo
