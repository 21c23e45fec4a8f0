#include "cli/commands/commands.h"
#include "cli/flow/open_project.h"
#include "common/protocol/rules.h"

namespace snodo {
namespace {

Outcome ShowMode(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const GovernedProject open, GovernedProject::Open());
  ABSL_ASSIGN_OR_RETURN(const v1::Rules rules,
                        ResolveRules(open.file.protocol, open.state.mode(), ""));
  const v1::Mode& mode = rules.mode();
  return args.Show({{"mode", mode.id()},
                    {"name", mode.name()},
                    {"active_session", TextOrNull(open.state.active_session_id())},
                    {"tools", JsonArray(mode.tools())},
                    {"validators", JsonArray(mode.validators())}},
                   absl::StrCat("Mode: ", mode.id(), " (", mode.name(),
                                ")\nTools: ", absl::StrJoin(mode.tools(), ", "),
                                "\nValidators: ", absl::StrJoin(mode.validators(), ", ")));
}

Outcome ChangeMode(const Args& args) {
  if (args.Text("MODE").empty()) return UsageError("name a mode");
  ABSL_ASSIGN_OR_RETURN(const GovernedProject open, GovernedProject::Open());
  v1::ChangeModeRequest request;
  request.set_project_id(open.project.id);
  request.set_mode(args.Text("MODE"));
  ABSL_RETURN_IF_ERROR(open.client.Call(&ProjectStub::ChangeMode, request).status());
  return ShowMode(args);
}

}  // namespace

Command ModeCommand() {
  return {.name = "mode",
          .help = "Show or change the mode that tasks run in",
          .subcommands = {
              {.name = "show", .help = "Print the current mode", .run = ShowMode, .schema = "mode"},
              {.name = "change",
               .help = "Enter another mode",
               .options = {{"MODE", kRequired, "Its id"}},
               .run = ChangeMode,
               .schema = "mode"}}};
}

}  // namespace snodo
