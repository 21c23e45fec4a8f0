// Which MCP tools a mode grants. The controller goes by this for every call; a server reads it only
// to list its tools without waiting for one.
#pragma once

#include <absl/status/status.h>

#include <string_view>

#include "snodo/v1/protocol.pb.h"

namespace snodo {

enum class ToolEffect { kReads, kWrites, kNeedsToken };

struct ToolGrant {
  std::string_view tool;
  // Logical tools with spaces between, of which a mode needs one. Empty: every mode has it.
  std::string_view granted_by;
  ToolEffect effect = ToolEffect::kReads;
};

// Null unless `mode` grants `tool`.
const ToolGrant* FindGrant(const v1::Mode& mode, std::string_view tool);

// Whether `write_file` may write `path`, which is from the project's root with its links resolved.
absl::Status CheckAgentMayWrite(const v1::Protocol& protocol, std::string_view path);

}  // namespace snodo
