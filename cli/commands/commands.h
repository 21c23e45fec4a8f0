// The commands. Each is defined in the file of its name, and holds no rule of governance: it asks
// the controller, and shows the answer.
#pragma once

#include "cli/shell/command.h"

namespace snodo {

Command AdminCommand();
Command AgentCommand();
Command AuditCommand();
Command AuthorizeCommand();
Command CacheCommand();
Command CloudCommand();
Command ConfigCommand();
Command ContextCommand();
Command CouncilCommand();
Command DashboardCommand();
Command DoctorCommand();
Command DownCommand();
Command InitCommand();
Command InstallCommand();
Command IntakeCommand();
Command IntentCommand();
Command JobCommand();
Command LaneCommand();
Command LoginCommand();
Command LogoutCommand();
Command LogsCommand();
Command MetaCommand();
Command ModeCommand();
Command ModelsCommand();
Command NotesCommand();
Command PlanCommand();
Command ProtocolCommand();
Command QueueCommand();
Command ReconCommand();
Command ReadyCommand();
Command RunCommand();
Command RunsCommand();
Command SandboxCommand();
Command ServeCommand();
Command SessionCommand();
Command StatusCommand();
Command SubmitCommand();
Command SurveyCommand();
Command TaskCommand();
Command UninstallCommand();
Command ValidateCommand();
Command VerifyCommand();
Command WhoAmICommand();
Command WhyCommand();

// Subcommands that have files of their own.
Command ConfigTestCommand();
Command ConfigValidateCommand();
Command CouncilServeCommand();
Command AuditLogCommand();
std::vector<Command> AuditProofCommands();
Command PlanListCommand();
Command PlanStatusCommand();
Command ProtocolReplayCommand();
Command ProtocolSignalsCommand();
Command ProtocolSimulateCommand();
std::vector<Command> ProtocolVersionCommands();
Command QueueRunCommand();
Command QueueValidateCommand();
Command TaskReportCommand();
Command TaskShowCommand();

// `snodo` itself, with all the others under it.
const Command& RootCommand();

inline constexpr Option::Kind kFlag = Option::Kind::kFlag;
inline constexpr Option::Kind kText = Option::Kind::kText;
inline constexpr Option::Kind kNumber = Option::Kind::kNumber;
inline constexpr Option::Kind kList = Option::Kind::kList;
inline constexpr Option::Kind kArgument = Option::Kind::kArgument;
inline constexpr Option::Kind kRequired = Option::Kind::kRequiredArgument;

}  // namespace snodo
