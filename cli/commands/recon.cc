#include "cli/flow/recon.h"

#include "cli/commands/commands.h"
#include "cli/shell/input.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"

namespace snodo {
namespace {

// From the repository's root. With none given, the project's own folder.
absl::Status AddPaths(const Args& args, const Path& project, const Path& top,
                      v1::StartReconRequest& request) {
  ABSL_ASSIGN_OR_RETURN(const Path here, CurrentFolder());
  for (const std::string& typed :
       args.Has("PATHS") ? args.List("PATHS") : std::vector{project.native()}) {
    const Path whole = (here / typed / "x").lexically_normal().parent_path();
    if (!IsWithin(whole, top))
      return InvalidArgument(PrintablePath(typed), " is outside the repository");
    if (whole == top) {
      request.clear_paths();
      break;
    }
    request.add_paths(ToUtf8(whole.lexically_relative(top).native()));
  }
  return absl::OkStatus();
}

Outcome Recon(const Args& args) {
  v1::StartReconRequest request;
  v1::ReconOptions& options = *request.mutable_options();
  for (const std::string& model : args.List("--model")) options.add_models(model);
  for (const std::string& model : SplitList(args.Text("--models"))) options.add_models(model);
  options.set_agent_count(args.Number("--agents", 0));
  if (args.Has("--agents") && (options.agent_count() == 0 || !options.models().empty()))
    return UsageError(
        "--agents takes a number from 1, and does not go with --model, which starts an agent for "
        "each model");
  ABSL_ASSIGN_OR_RETURN(const GovernedProject open, GovernedProject::Open());
  const UserRepository repository(open.project.root);
  ABSL_ASSIGN_OR_RETURN(const Path top, repository.TopLevel());
  ABSL_RETURN_IF_ERROR(AddPaths(args, open.project.root, top, request));
  request.set_project_id(open.project.id);
  request.set_query(ToUtf8(args.Text("QUERY")));
  ABSL_ASSIGN_OR_RETURN(const v1::Recon recon, StartRecon(open.client, repository, request));
  (args.json() ? PrintError : Print)(
      absl::StrCat("Recon ", recon.id(), ": ", Count(recon.agents_size(), "agent"),
                   " reading commit ", recon.commit().substr(0, 12)),
      v1::SEVERITY_UNSPECIFIED);
  if (!repository.Run({"--no-optional-locks", "status", "--porcelain", "--untracked-files=no"})
           .value_or("")
           .empty())
    PrintError("Your uncommitted changes are not read.", v1::SEVERITY_WARN);
  return ShowRecon(open.client, recon, /*snapshot=*/false, args);
}

}  // namespace

Command ReconCommand() {
  return {.name = "recon",
          .help = "Ask read-only agents a question about the last commit",
          .options = {{"QUERY", kRequired, "The question"},
                      {"PATHS", kList, "Where to look; by default the whole project"},
                      {"--agents,-n", kNumber,
                       "How many answer, each with the next of llm.recon.models"},
                      {"--model,-m", kList, "An agent with this model; may be repeated"},
                      {"--models", kText, "The same, with commas between"}},
          .run = Recon};
}

}  // namespace snodo
