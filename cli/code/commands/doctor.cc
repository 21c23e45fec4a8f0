#include <absl/time/clock.h>

#include "cli/code/commands/commands.h"
#include "cli/code/commands/setup.h"
#include "cli/code/tree/submit.h"
#include "cli/shell/checklist.h"
#include "common/models/access.h"
#include "common/net/http.h"

namespace snodo::code {
namespace {

// Asks for its list of models, which costs nothing. Not every server has one.
absl::Status Reach(const v1::ModelEndpoint& endpoint, const v1::Credentials& credentials) {
  const absl::Duration patience = absl::Seconds(15);
  const absl::StatusOr<HttpResponse> response =
      HttpFetch({.url = endpoint.base_url() + "/models",
                 .headers = ProviderHeaders(endpoint, credentials),
                 .silence = patience,
                 .deadline = absl::Now() + patience,
                 .method = "GET"},
                Cancellation());
  ABSL_RETURN_IF_ERROR(Annotate(response.status(), endpoint.base_url()));
  if (response->status == 401 || response->status == 403)
    return FailedPrecondition(endpoint.base_url(), " refuses the key for `", endpoint.provider(),
                              "`");
  return response->status < 500 || response->status == 501
             ? absl::OkStatus()
             : FailedPrecondition(endpoint.base_url(), " answers HTTP ", response->status);
}

void ExamineModels(const Models& models, Checklist& list) {
  v1::Credentials credentials;
  for (const auto& [role, name] : {std::pair("model", models.main),
                                   {"weak_model", models.weak},
                                   {"think_model", models.think},
                                   {"embed_model", models.embed}}) {
    if (name.empty()) continue;
    const absl::StatusOr<v1::ModelSettings> settings = models.Resolve(name, credentials);
    if (list.Check(role,
                   settings.ok() ? Reach(settings->endpoints(0), credentials) : settings.status(),
                   name) &&
        settings->endpoints(0).facts().prices().empty())
      list.Note(role, "warn", "its price is not known, so neither is its cost");
  }
}

absl::Status TrySandbox(const UserTree& tree, const Config& config) {
  ABSL_RETURN_IF_ERROR(MakeSnoFolder(tree.place().store()));
  ABSL_ASSIGN_OR_RETURN(const TempFolder aside, TempFolder::Create(tree.place().store()));
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Shell> shell,
                        Shell::Start(tree, config, aside.path()));
  std::vector<std::string> warnings;
  ABSL_ASSIGN_OR_RETURN(
      const v1::CommandRun run,
      shell->Run({.script = "true", .timeout = absl::Seconds(30)}, Cancellation(), warnings));
  return run.exit_code() == 0 ? absl::OkStatus() : FailedPrecondition(run.output_tail());
}

void ExamineProject(const Setup& setup, Checklist& list) {
  if (!list.Check("project", setup.place.CheckIsProject(), setup.place.root)) return;
  const Bench bench(setup.place, {});
  const absl::StatusOr<std::string> git = bench.tree.Git({"version"});
  list.Check("git", git.status(), git.value_or(""));
  list.Check("sandbox", TrySandbox(bench.tree, setup.models.config), "commands run in it");
  list.Note("context", "ok",
            absl::StrCat(Count(bench.guidance.files.size(), "file"), ", ",
                         Count(bench.guidance.skills.size(), "skill")));
  for (const std::string& warning : bench.guidance.warnings) list.Note("context", "warn", warning);
  const absl::Status governed = CheckCanSubmit(setup.place);
  list.Note("submit", governed.ok() ? "ok" : "warn",
            governed.ok() ? "the project has a protocol" : std::string(governed.message()));
  for (const auto& server : setup.settings.mcp_servers) {
    McpTools tools;
    const std::vector<absl::Status> problems =
        tools.Connect({server}, setup.place.root, Cancellation());
    list.Check("mcp " + server.first, problems.empty() ? absl::OkStatus() : problems[0],
               Count(tools.specs().size(), "tool"));
  }
}

Outcome Doctor(const Args& args) {
  Checklist list;
  const absl::StatusOr<Setup> setup = LoadSetup(args);
  if (list.Check("configuration", setup.status(), "it is valid")) {
    if (setup->settings.untrusted)
      list.Note("configuration", "warn",
                setup->settings.untrusted->path.native() + " is not trusted");
    ExamineModels(setup->models, list);
    ExamineProject(*setup, list);
  }
  return list.Report(args);
}

}  // namespace

Command DoctorCommand() {
  return {"doctor", "Check the configuration, the providers, the sandbox and the MCP servers",
          WithModelOptions({}), Doctor};
}

}  // namespace snodo::code
