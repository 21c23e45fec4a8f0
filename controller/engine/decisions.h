// Questions for people, and their signed answers.
#pragma once

#include <optional>

#include "controller/engine/draft.h"

namespace snodo {

// Leaves a question for each open warn of the current round, and brings the task to rest.
void Escalate(Draft& draft, std::string_view phase);

// The claims of each valid `proceed` for this validator, spec and commit.
std::vector<Json> SignedConsents(Draft& draft, const std::string& validator_id);

// The warn that a person has already let through for this validator, spec and commit.
std::optional<v1::Verdict> AuthorizedWarn(Draft& draft, const std::string& validator_id);

absl::Status Handle(Draft& draft, const input::Propose& input);
absl::Status Handle(Draft& draft, const input::Decide& input);

}  // namespace snodo
