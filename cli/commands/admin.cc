#include "cli/commands/admin.h"

#include "cli/local/stack.h"

namespace snodo {

absl::StatusOr<Client> ConnectToTeam() {
  ABSL_ASSIGN_OR_RETURN(const std::optional<ServerContext> server, ChooseServer());
  if (server && server->url.starts_with("https://")) return ConnectTo(*server);
  return FailedPrecondition("this is for a team server; run `snodo login URL` first");
}

Command AdminCommand() {
  Command admin{
      .name = "admin",
      .help = "Run a team server: people, agents, workers, tokens, projects and providers"};
  for (const std::vector<Command>& part : {AdminPrincipalCommands(),
                                           {AdminTokenCommand()},
                                           AdminProjectCommands(),
                                           AdminSettingCommands()})
    admin.subcommands.insert(admin.subcommands.end(), part.begin(), part.end());
  return admin;
}

}  // namespace snodo
