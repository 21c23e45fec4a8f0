#include "common/protocol/roles.h"

#include <array>
#include <set>

#include "common/base/text.h"

namespace snodo {

bool IsLogicalTool(std::string_view name) {
  constexpr auto kTools = std::to_array<std::string_view>(
      {"read", "edit", "review", "write", "decide", "dispatch", "test", "validate", "approve",
       "commit", "merge", "pr", "queue", "plan"});
  return std::ranges::contains(kTools, name);
}

absl::Status CheckRoles(const v1::Protocol& protocol, const v1::Mode& mode,
                        std::span<const std::string> roles) {
  bool limited = false;
  std::set<std::string_view> held;
  for (const v1::Role& role : protocol.roles()) {
    limited |= std::ranges::any_of(role.permissions(), IsLogicalTool);
    if (std::ranges::contains(roles, role.id()))
      held.insert(role.permissions().begin(), role.permissions().end());
  }
  std::vector<std::string_view> lacking;
  for (const std::string& tool : mode.tools()) {
    if (limited && IsLogicalTool(tool) && !held.contains(tool)) lacking.push_back(tool);
  }
  if (lacking.empty()) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("the mode `", mode.id(), "` needs a role with ", ListPaths(lacking),
                   "; a project administrator gives one with `snodo admin grant`"));
}

bool IsSeparated(const v1::Rules& rules, std::string_view tool) {
  const auto holds = [&](const v1::Mode& mode) {
    return std::ranges::contains(mode.tools(), tool);
  };
  return !holds(rules.mode()) && std::ranges::any_of(rules.other_modes(), holds);
}

}  // namespace snodo
