#include "controller/auth/caller.h"

namespace snodo {

const v1::Grant& Caller::GrantOn(std::string_view project_id) const {
  const auto found = std::ranges::find(grants, project_id, &v1::Grant::project_id);
  return found == grants.end() ? v1::Grant::default_instance() : *found;
}

std::optional<std::vector<std::string>> Caller::Projects(v1::Access access) const {
  if (!team) return std::nullopt;
  std::vector<std::string> ids;
  for (const v1::Grant& grant : grants) {
    if (grant.access() >= access) ids.push_back(grant.project_id());
  }
  return ids;
}

std::optional<TeamMember> Caller::AsMember() const {
  if (!team) return std::nullopt;
  return TeamMember{principal.kind() == v1::PRINCIPAL_KIND_AGENT, principal.sponsor()};
}

}  // namespace snodo
