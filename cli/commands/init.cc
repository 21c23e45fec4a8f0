#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "cli/checkout/notes.h"
#include "cli/checkout/repository.h"
#include "cli/commands/commands.h"
#include "cli/flow/open_project.h"
#include "cli/local/stack.h"
#include "cli/shell/terminal.h"
#include "cli/templates/survey.h"
#include "cli/templates/templates.h"
#include "common/base/text.h"
#include "common/protocol/load.h"
#include "common/protocol/rules.h"

namespace snodo {
namespace {

constexpr std::string_view kIgnored =
    "# State of this checkout. The protocol is meant to be committed.\n/project.json\n/audit.log\n";

using Choices = std::vector<std::pair<std::string, std::string>>;

absl::StatusOr<std::string> Pick(std::string_view what, const Choices& choices,
                                 const std::string& fallback) {
  for (size_t i = 0; i < choices.size(); ++i)
    PrintError(absl::StrCat("  ", i + 1, ". ", choices[i].first, ": ", choices[i].second));
  const std::string answer = Ask(absl::StrCat("Which ", what, "? [", fallback, "]"));
  for (size_t i = 0; i < choices.size(); ++i) {
    if (answer == choices[i].first || answer == absl::StrCat(i + 1)) return choices[i].first;
  }
  if (answer.empty()) return fallback;
  return InvalidArgument("`", answer, "` is not one of the choices; nothing was written");
}

// The repository's top level, unless --force nests a project inside another.
absl::StatusOr<Path> ChooseRoot(bool force) {
  ABSL_ASSIGN_OR_RETURN(Path folder, CurrentFolder());
  if (IsHomeFolder(folder))
    return FailedPrecondition("your home folder cannot be a project; run this in a repository");
  ABSL_ASSIGN_OR_RETURN(const Path top, UserRepository(folder).TopLevel());
  const std::optional<Path> existing = FindProjectRoot(folder);
  if (!existing || !IsWithin(*existing, top) || !Exists(Project{*existing}.protocol_path()))
    return IsHomeFolder(top) ? folder : top;
  if (force) return folder;
  return absl::AlreadyExistsError(absl::StrCat(
      Project{*existing}.protocol_path().native(), " exists; --force ",
      *existing == folder ? "overwrites it" : "makes a separate project in this folder"));
}

absl::StatusOr<std::string> ChooseMode(const v1::Protocol& protocol, const Args& args, bool ask) {
  std::string mode = args.Text("--mode", protocol.initial_mode());
  if (ask && !args.Has("--mode") && protocol.modes_size() > 1) {
    Choices modes;
    for (const v1::Mode& one : protocol.modes()) modes.emplace_back(one.id(), one.description());
    ABSL_ASSIGN_OR_RETURN(mode, Pick("mode", modes, mode));
  }
  ABSL_RETURN_IF_ERROR(ResolveRules(protocol, mode, "").status());
  return mode;
}

absl::Status EnterMode(const Project& project, const std::string& mode) {
  ABSL_ASSIGN_OR_RETURN(
      const GovernedProject open,
      GovernedProject::Open(project, ProtocolFile::Load(project.protocol_path())));
  v1::ChangeModeRequest request;
  request.set_project_id(project.id);
  request.set_mode(mode);
  return open.client.Call(&ProjectStub::ChangeMode, request).status();
}

Outcome Init(const Args& args) {
  const bool ask = !args.Has("--yes");
  ABSL_ASSIGN_OR_RETURN(const Path root, ChooseRoot(args.Has("--force")));
  if (ask && !IsInteractive())
    return UsageError("there is no terminal to ask whether you trust this repository; pass --yes");
  if (ask && !Confirm(absl::StrCat("Tasks will run this repository's commands in a sandbox, and "
                                   "send its code to your model provider.\n"
                                   "Do you trust ",
                                   root.native(), "?"))) {
    return absl::CancelledError("nothing was written");
  }
  std::string name = args.Text("--template", "team");
  if (ask && !args.Has("--template")) {
    ABSL_ASSIGN_OR_RETURN(name, Pick("template", ListTemplates(), name));
  }
  ABSL_ASSIGN_OR_RETURN(const ProjectFacts facts, SurveyProject(root, args.Text("--test-command")));
  const FittedTemplate fitted = FitTemplate(name, facts);
  const LoadedProtocol loaded = LoadProtocol(fitted.source);
  if (!loaded.protocol) return InvalidArgument(loaded.findings.Format(name));
  ABSL_ASSIGN_OR_RETURN(const std::string mode, ChooseMode(*loaded.protocol, args, ask));

  ABSL_RETURN_IF_ERROR(MakeFolders(root / ".snodo"));
  if (!Exists(root / ".snodo/.gitignore"))
    ABSL_RETURN_IF_ERROR(ReplaceFile(root / ".snodo/.gitignore", kIgnored));
  ABSL_ASSIGN_OR_RETURN(const Project project, Project::At(root));
  ABSL_RETURN_IF_ERROR(ReplaceFile(project.protocol_path(), fitted.source));
  ABSL_RETURN_IF_ERROR(ConfigureNotesFetching(UserRepository(root)));
  ABSL_ASSIGN_OR_RETURN(const Client client, Connect());
  if (!client.team())
    ABSL_RETURN_IF_ERROR(EnterMode(project, mode == loaded.protocol->initial_mode() ? "" : mode));

  return args.Show(
      {{"project_root", root.native()},
       {"project_id", project.id},
       {"template", name},
       {"mode", mode},
       {"test_command", TextOrNull(fitted.test_command)}},
      absl::StrCat(
          "Wrote ", project.protocol_path().native(), " from the `", name,
          "` template. Read it, and commit it.\n", "Mode: ", mode, "\nTests: ",
          fitted.test_command.empty() ? "none found; set `test_command` in the protocol"
                                      : fitted.test_command,
          client.team()
              ? "\nNext: snodo protocol apply"
              : "\nNext: snodo run \"describe a task\"   (with --mock, a dry run that needs no "
                "API key)"));
}

}  // namespace

Command InitCommand() {
  Option name{"--template,-t", kText, "The protocol to start from (default team)"};
  for (const auto& [choice, purpose] : ListTemplates()) name.choices.push_back(choice);
  return {"init",
          "Put this repository under a protocol",
          {name,
           {"--mode,-m", kText, "The mode to start in"},
           {"--test-command,-c", kText, "How to run the tests; by default detected"},
           {"--force,-f", kFlag, "Overwrite the protocol, or nest a project inside another"},
           {"--yes,-y,--no-input", kFlag, "Trust the repository, and ask nothing"}},
          Init};
}

}  // namespace snodo
