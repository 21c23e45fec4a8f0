// The parts of `snodo admin`.
#pragma once

#include <vector>

#include "cli/commands/commands.h"
#include "common/client/client.h"

namespace snodo {

// Refuses the local stack, which has nothing to administer.
absl::StatusOr<Client> ConnectToTeam();

std::vector<Command> AdminPrincipalCommands();
Command AdminTokenCommand();
std::vector<Command> AdminProjectCommands();
std::vector<Command> AdminSettingCommands();

}  // namespace snodo
