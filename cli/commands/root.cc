#include <absl/strings/str_join.h>

#include "cli/commands/commands.h"
#include "cli/local/stack.h"
#include "cli/local/supervisor.h"
#include "cli/shell/completion.h"
#include "common/base/installation.h"
#include "common/config/config.h"

namespace snodo {
namespace {

Outcome RunRoot(const Args& args) {
  if (args.Has("--version"))
    return args.Show({{"version", Version()}}, absl::StrCat("snodo ", Version()));
  if (args.Has("--show-completion")) return ShowCompletion(args);
  if (args.Has("--install-completion")) return InstallCompletion(args);
  return UsageError("name a command; `snodo --help` lists them");
}

Outcome RunSupervisor(const Args&) {
  ABSL_RETURN_IF_ERROR(Supervise(StackLayout(SnodoHome())));
  return 0;
}

Outcome CompleteWords(const Args& args) {
  const std::vector<std::string> words = CompleteLine(RootCommand(), args.Text("LINE"));
  return args.Show({{"words", words}}, absl::StrJoin(words, "\n"));
}

}  // namespace

const Command& RootCommand() {
  static const Command kRoot = {
      .name = "snodo",
      .help =
          "Governs AI-written code: every task passes your protocol's validators before and after "
          "a coder works on it.",
      .options = {{"--version", kFlag, "Print the version"},
                  {"--install-completion", kFlag, "Set up completion for your shell"},
                  {"--show-completion", kFlag, "Print the completion script for your shell"}},
      .run = RunRoot,
      .subcommands = {
          InitCommand(),
          RunCommand(),
          // Only for the help: see agent_handover.cc.
          {.name = "code", .help = "Work on the code with an agent, in the terminal"},
          SubmitCommand(),
          ValidateCommand(),
          AuthorizeCommand(),
          StatusCommand(),
          DashboardCommand(),
          TaskCommand(),
          LaneCommand(),
          PlanCommand(),
          QueueCommand(),
          IntentCommand(),
          JobCommand(),
          LogsCommand(),
          MetaCommand(),
          RunsCommand(),
          ModeCommand(),
          SessionCommand(),
          AgentCommand(),
          ProtocolCommand(),
          ReadyCommand(),
          SurveyCommand(),
          IntakeCommand(),
          AuditCommand(),
          VerifyCommand(),
          WhyCommand(),
          NotesCommand(),
          CloudCommand(),
          ConfigCommand(),
          ModelsCommand(),
          ReconCommand(),
          CouncilCommand(),
          CacheCommand(),
          ServeCommand(),
          InstallCommand(),
          UninstallCommand(),
          DoctorCommand(),
          SandboxCommand(),
          DownCommand(),
          LoginCommand(),
          LogoutCommand(),
          WhoAmICommand(),
          ContextCommand(),
          AdminCommand(),
          {.name = kSupervisorCommand, .run = RunSupervisor},
          {.name = "complete-line", .options = {{"LINE", kRequired}}, .run = CompleteWords}}};
  return kRoot;
}

}  // namespace snodo
