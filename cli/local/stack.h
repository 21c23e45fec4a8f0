// Reaches the controller: the one that the environment or the current context names, or else the
// private local stack.
#pragma once

#include "cli/local/contexts.h"
#include "common/client/client.h"

namespace snodo {

absl::StatusOr<Client> ConnectTo(const ServerContext& server);

// Starts the local stack if it is needed and not running, now or during any later call.
absl::StatusOr<Client> Connect();
// With this variable set, the calls of Connect's clients count as an agent's.
inline constexpr const char* kAgentVariable = "SNODO_AS_AGENT";

// Returns whether it was running.
absl::StatusOr<bool> StopLocalStack();

// Starts another `snodo` that outlives this one and has no terminal.
absl::Status StartDetached(std::vector<std::string> arguments, const Path& directory);

// The hidden command that runs the supervisor.
inline constexpr const char* kSupervisorCommand = "supervise-local-stack";

}  // namespace snodo
