// Who may act in which mode, on a team server.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "common/base/status.h"
#include "snodo/v1/protocol.pb.h"

namespace snodo {

bool IsLogicalTool(std::string_view name);

// Once any role's permissions name a logical tool, a mode is open only to those whose roles
// together name every logical tool that it holds.
absl::Status CheckRoles(const v1::Protocol& protocol, const v1::Mode& mode,
                        std::span<const std::string> roles);

// Whether `tool` is kept from the mode that does the work, and held by another.
bool IsSeparated(const v1::Rules& rules, std::string_view tool);

}  // namespace snodo
