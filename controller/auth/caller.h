// Who is making a call.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "controller/engine/engine.h"
#include "snodo/v1/admin_service.pb.h"

namespace snodo {

struct Caller {
  const std::string& name() const { return principal.name(); }
  // An empty one if it has none.
  const v1::Grant& GrantOn(std::string_view project_id) const;
  bool Has(v1::Access access, std::string_view project_id) const {
    return !team || GrantOn(project_id).access() >= access;
  }
  // The projects on which it has `access`; nothing stands for all.
  std::optional<std::vector<std::string>> Projects(v1::Access access) const;
  std::optional<TeamMember> AsMember() const;

  // False on a laptop, where whoever can open the socket is its owner and may do anything.
  bool team = false;
  // Empty if the call carries no token.
  v1::Principal principal;
  v1::Token token;
  std::vector<v1::Grant> grants;
};

}  // namespace snodo
