// An agent's validations, and the tokens that they earn. A validation is an inquiry that the agent
// has named; asking under that name again takes up the same task, with its verdicts and decisions.
#pragma once

#include "controller/engine/draft.h"

namespace snodo {

// The id of the task that holds `agent`'s validations under the name `agent_task_id`.
std::string ValidationId(std::string_view project_id, std::string_view agent, std::string_view mode,
                         std::string_view agent_task_id);

// The task under whose id the current round's verdicts and decisions are kept: for the proposal of
// a task that was dispatched with a token, its validation.
const std::string& JudgedAs(const v1::Task& task);

// Once a validation has passed.
void GrantAgentToken(Draft& draft);

// What a token is shown for.
struct TokenUse {
  std::string protocol_hash;
  std::optional<std::string> spec;
  absl::Time now;
};
// Says what the agent can do about a refusal. `validation` is empty if there has been none.
absl::Status CheckAgentToken(const Signer& signer, const v1::Task& validation, const TokenUse& use);

// For a new task that has its spec and rules. Takes over what people decided of the validation.
absl::Status SpendAgentToken(Draft& draft);

}  // namespace snodo
