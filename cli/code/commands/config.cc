// `config`, `config detect` and `trust`.
#include <absl/time/clock.h>

#include "cli/code/commands/commands.h"
#include "cli/code/commands/setup.h"
#include "cli/code/screen/keyboard.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "common/config/providers.h"
#include "common/net/http.h"

namespace snodo::code {
namespace {

template <typename Map>
Json NamesOf(const Map& map) {
  return JsonArray(map, [](const auto& entry) { return entry.first; });
}

std::string Cell(const Json& value) {
  if (value.is_array())
    return value.empty() ? "-" : ListPaths(value.get<std::vector<std::string>>(), 100);
  return value.is_null() ? "-" : value.is_string() ? value.get<std::string>() : DumpJson(value);
}

Outcome ShowConfig(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Setup setup, LoadSetup(args));
  const auto& [place, settings, models] = setup;
  ABSL_ASSIGN_OR_RETURN(const std::string name, ProviderOf(models.config, models.main));
  const ProviderBlock provider(models.config, name);
  const Bench bench(place, {});
  Json files = JsonArray(settings.files, [](const Path& path) { return path.native(); });
  if (Exists(SnodoConfigPath())) files.insert(files.begin(), SnodoConfigPath().native());
  const auto limit = [](auto amount) { return amount > 0 ? Json(amount) : Json(); };
  const Json fields = {{"files", files},
                       {"profile", TextOrNull(models.profile)},
                       {"model", models.main},
                       {"provider", name},
                       {"base_url", TextOrNull(provider.BaseUrl().value_or(""))},
                       {"weak_model", TextOrNull(models.weak)},
                       {"think_model", TextOrNull(models.think)},
                       {"embed_model", TextOrNull(models.embed)},
                       {"project_type", bench.project_type},
                       {"context", bench.guidance.files},
                       {"skills", NamesOf(bench.guidance.skills)},
                       {"mcp_servers", NamesOf(settings.mcp_servers)},
                       {"allowed_commands", settings.allowed_commands},
                       {"max_turns", settings.limits.turns},
                       {"max_tool_calls", limit(settings.limits.tool_calls)},
                       {"max_seconds", limit(settings.limits.seconds)},
                       {"max_tokens", limit(settings.limits.tokens)},
                       {"max_cost", limit(settings.limits.cost)}};
  std::vector<std::vector<std::string>> rows;
  for (const auto& [key, value] : fields.items()) rows.push_back({key, Cell(value)});
  return args.Show(fields, Table(rows, ""));
}

// Nothing unless a server of models answers there. No key is sent.
std::optional<std::vector<std::string>> ModelsServedAt(std::string_view base_url) {
  const absl::Duration patience = absl::Seconds(2);
  const absl::StatusOr<HttpResponse> response = HttpFetch({.url = absl::StrCat(base_url, "/models"),
                                                           .silence = patience,
                                                           .deadline = absl::Now() + patience,
                                                           .method = "GET"},
                                                          Cancellation());
  const Json body = response.ok() && response->status == 200
                        ? ParseJson(response->body).value_or(Json())
                        : Json();
  if (!body.contains("data")) return std::nullopt;
  std::vector<std::string> ids;
  for (const Json& model : body["data"]) ids.push_back(TextMember(model, "id"));
  return ids;
}

Outcome Detect(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Settings settings, LoadSettings());
  ABSL_ASSIGN_OR_RETURN(const Config config, OverlaidConfig(settings));
  std::vector<std::vector<std::string>> rows = {{"PROVIDER", "FOUND", "MODELS"}};
  Json found = Json::array();
  const auto add = [&](std::string_view name, const char* how,
                       const std::vector<std::string>& models) {
    rows.push_back({std::string(name), how, ListPaths(models, 5)});
    found.push_back({{"provider", name}, {"found", how}, {"models", models}});
  };
  for (const std::string& name : UsableProviders(config)) add(name, "configured", {});
  for (const BuiltInProvider& provider : BuiltInProviders()) {
    if (!provider.key_variables.empty()) continue;
    if (const auto models = ModelsServedAt(provider.base_url))
      add(provider.name, "running", *models);
  }
  return args.Show({{"providers", found}},
                   Table(rows, "No provider has a key, and no server of models is running here.") +
                       "\n\n`snodo code init` makes a profile.");
}

Outcome TrustFile(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Place place, Place::Find());
  ABSL_ASSIGN_OR_RETURN(const Settings settings,
                        Settings::Load(place.root, place.folder(), Untrusted::kIgnored));
  if (!settings.untrusted)
    return args.Show({{"trusted", nullptr}}, "Nothing here is waiting to be trusted.");
  if (!args.Has("--yes") && !HasTerminal())
    return UsageError("there is no terminal to ask on; read the file, and pass --yes");
  if (!args.Has("--yes") && !AskTrust(*settings.untrusted))
    return FailedPrecondition("the file is not trusted");
  ABSL_RETURN_IF_ERROR(Trust(*settings.untrusted));
  const std::string path = settings.untrusted->path;
  return args.Show({{"trusted", path}}, path + " is trusted until it changes.");
}

}  // namespace

Command ConfigCommand() {
  return {
      .name = "config",
      .help = "Show the settings that a run here would have",
      .options = WithRunOptions({}),
      .run = ShowConfig,
      .subcommands = {{"detect",
                       "Find the providers that have keys, and servers of models on this machine",
                       {},
                       Detect}},
      .runs_alone = true};
}

Command TrustCommand() {
  return {"trust",
          "Let this repository's .sno/config.toml set providers, MCP servers and permissions",
          {{"--yes,-y", kFlag, "Do not ask"}},
          TrustFile};
}

}  // namespace snodo::code
