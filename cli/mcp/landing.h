// How the tools that commit and merge reach a target branch: as `snodo submit` and `snodo task
// land`.
#pragma once

#include "cli/mcp/tool.h"

namespace snodo::mcp {

// The task whose own branch, or own commit, `ref` is.
std::optional<v1::Task> TaskAt(const ToolCall& call, const std::string& ref);

struct Landing {
  // Where the change is.
  std::string text;
  // It has landed, on the shared repository's branch.
  bool on_remote = false;
};
// An empty `into` is the current branch, and an empty `spec` the commits' messages. A change that
// does not pass is an error that gives the findings.
absl::StatusOr<Landing> LandThroughGate(const ToolCall& call, const std::string& ref,
                                        const std::string& into, const std::string& spec = "");

}  // namespace snodo::mcp
