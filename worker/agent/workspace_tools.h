// The tools with which an agent reads, searches, edits and runs commands in a workspace.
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

// `contents` with `old_text` replaced, and every other byte as it was.
absl::StatusOr<std::string> ReplaceText(const std::string& contents, std::string old_text,
                                        std::string new_text, bool replace_all);

}  // namespace snodo
