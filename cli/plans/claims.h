// An agent's word that one of a plan's tasks was finished by hand. It waits in `status.json`, and
// changes nothing until a person confirms it.
#pragma once

#include "cli/plans/plan_files.h"

namespace snodo {

// In the task's record.
inline constexpr const char* kClaimKey = "claim";

struct Claim {
  std::string who;
  std::string notes;
  std::string plan;
  std::string task_id;

  // What a person runs to confirm it.
  std::string Command() const;
  Json ToJson() const;
};

// Without its plan and task.
std::optional<Claim> ReadClaim(const Json& record);
absl::Status SaveClaim(const Path& project_root, const Claim& claim);
absl::Status WithdrawClaim(const Path& project_root, const Claim& claim);
// Those on unfinished tasks, in every plan whose `status.json` can be read.
std::vector<Claim> ListClaims(const Path& project_root);

}  // namespace snodo
