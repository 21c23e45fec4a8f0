#include "cli/commands/models.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>

#include "cli/commands/commands.h"
#include "cli/flow/model_lists.h"
#include "cli/shell/terminal.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/config/providers.h"

namespace snodo {
namespace {

using Figure = std::optional<double>;

Figure InputCost(const v1::ModelFacts& facts) {
  return facts.prices().empty() ? Figure() : facts.prices(0).input();
}
Figure OutputCost(const v1::ModelFacts& facts) {
  return facts.prices().empty() ? Figure() : facts.prices(0).output();
}
Figure ContextOf(const v1::ModelFacts& facts) {
  return facts.context_tokens() > 0 ? static_cast<double>(facts.context_tokens()) : Figure();
}

struct Bound {
  const char* option;
  const char* help;
  Figure (*figure)(const v1::ModelFacts&);
  bool is_most;
};

constexpr auto kBounds = std::to_array<Bound>({
    {"--max-input-cost", "At most this many dollars for a million tokens in", InputCost, true},
    {"--max-output-cost", "At most this many for a million out", OutputCost, true},
    {"--min-output-cost", "At least this many for a million out", OutputCost, false},
    {"--min-context", "A context of at least this many tokens", ContextOf, false},
});

// A model whose figure is unknown meets no bound on it.
using Filters = std::vector<std::function<bool(const v1::ListedModel&)>>;

absl::StatusOr<Filters> ReadFilters(const Args& args) {
  Filters filters;
  if (args.Has("--id-contains"))
    filters.emplace_back([part = args.Text("--id-contains")](const v1::ListedModel& model) {
      return absl::StrContainsIgnoreCase(model.id(), part);
    });
  if (args.Has("--id"))
    filters.emplace_back([id = args.Text("--id")](const v1::ListedModel& model) {
      return absl::EqualsIgnoreCase(model.id(), id);
    });
  for (const Bound& bound : kBounds) {
    if (!args.Has(bound.option)) continue;
    double limit = 0;
    if (!absl::SimpleAtod(args.Text(bound.option), &limit) || !(limit >= 0))
      return UsageError(absl::StrCat(bound.option, " must be a number, 0 or more"));
    filters.emplace_back([&bound, limit](const v1::ListedModel& model) {
      const Figure figure = bound.figure(model.facts());
      return figure && (bound.is_most ? *figure <= limit : *figure >= limit);
    });
  }
  return filters;
}

Outcome ShowProviders(const Args& args, const std::vector<std::string>& providers) {
  std::vector<std::string_view> others;
  for (const BuiltInProvider& provider : BuiltInProviders()) {
    if (!std::ranges::contains(providers, provider.name)) others.push_back(provider.name);
  }
  return args.Show(
      {{"provider", nullptr}, {"providers", providers}, {"models", Json::array()}},
      providers.empty()
          ? "No provider has a key. Add one with `snodo config add PROVIDER -`. Built in: " +
                absl::StrJoin(others, ", ")
          : absl::StrJoin(providers, "\n") +
                "\n\nSee one's models with `snodo models --provider NAME`.");
}

Outcome ListModels(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Filters filters, ReadFilters(args));
  ABSL_ASSIGN_OR_RETURN(const ModelLists lists, ModelLists::Open());
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> providers, lists.Providers());
  if (!args.Has("--provider") && (providers.empty() || (filters.empty() && !args.Has("--flush"))))
    return ShowProviders(args, providers);

  const std::string only = ProviderBlock(lists.config(), args.Text("--provider")).name();
  Json fields = {
      {"provider", TextOrNull(only)}, {"providers", providers}, {"models", Json::array()}};
  std::vector<std::vector<std::string>> rows = {{"MODEL", "CONTEXT", "$/M IN", "$/M OUT"}};
  const auto json = [](Figure figure) { return figure ? Json(*figure) : Json(); };
  const auto text = [](Figure figure) { return figure ? absl::StrFormat("%.10g", *figure) : "?"; };
  for (const std::string& name : only.empty() ? providers : std::vector{only}) {
    const absl::StatusOr<v1::ListModelsResponse> listing = lists.Models(name, args.Has("--flush"));
    if (!listing.ok()) {
      if (!only.empty()) return listing.status();
      PrintError(absl::StrCat("Error: ", listing.status().message()));
      fields["error"] = listing.status().message();
      continue;
    }
    const ProviderBlock provider(lists.config(), name);
    for (const v1::ListedModel& model : listing->models()) {
      if (!std::ranges::all_of(filters, [&](const auto& admits) { return admits(model); }))
        continue;
      const v1::ModelFacts& facts = model.facts();
      fields["models"].push_back(
          {{"provider", name},
           {"id", model.id()},
           {"full_string", ModelName(provider, model.id())},
           {"display_name", model.display_name().empty() ? model.id() : model.display_name()},
           {"context_window", ContextOf(facts) ? Json(facts.context_tokens()) : Json()},
           {"input_cost", json(InputCost(facts))},
           {"output_cost", json(OutputCost(facts))}});
      rows.push_back({ModelName(provider, model.id()), text(ContextOf(facts)),
                      text(InputCost(facts)), text(OutputCost(facts))});
    }
  }
  return args.Show(fields, Table(rows, "No model matches."), fields.contains("error") ? 1 : 0);
}

Outcome ImportCatalog(const Args& args) {
  const Path source = args.Text("--import-catalog");
  ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
  std::vector<std::string> providers;
  for (const BuiltInProvider& provider : BuiltInProviders())
    providers.emplace_back(provider.catalog_name);
  for (const std::string& name : config.BlockNames("providers"))
    providers.push_back(ProviderBlock(config, name).Get("catalog_provider"));
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadFile(source, limits::kMessageBytes));
  const absl::StatusOr<Json> api = ParseJson(text);
  const absl::StatusOr<std::string> catalog =
      api.ok() ? ConvertCatalog(*api, providers) : api.status();
  if (!catalog.ok()) return Annotate(catalog.status(), source.native());
  ABSL_RETURN_IF_ERROR(MakeFolders(SnodoHome(), 0700));
  ABSL_RETURN_IF_ERROR(ReplaceFile(ImportedCatalogPath(), *catalog));
  return args.Show({{"path", ImportedCatalogPath().native()}},
                   "Wrote " + ImportedCatalogPath().native());
}

Outcome Models(const Args& args) {
  const auto count = [&](std::initializer_list<const char*> options) {
    return std::ranges::count_if(options, [&](const char* option) { return args.Has(option); });
  };
  if (count({"--check", "--stats", "--import-catalog", "--provider"}) > 1)
    return UsageError("--check, --stats, --import-catalog and --provider exclude each other");
  if (!args.Has("--stats") && count({"--by", "--days", "--all-projects"}) > 0)
    return UsageError("--by, --days and --all-projects go with --stats");
  if (args.Has("--check")) return CheckModels(args);
  if (args.Has("--stats")) return ShowModelStats(args);
  return args.Has("--import-catalog") ? ImportCatalog(args) : ListModels(args);
}

}  // namespace

Command ModelsCommand() {
  Command command{
      .name = "models",
      .help = "List providers and their models, try yours, or sum what they have cost",
      .options = {{"--provider,-p", kText, "List this provider's models"},
                  {"--flush", kFlag,
                   "Ask the provider again; otherwise its list is kept for a day"},
                  {"--id", kText, "Only the model of this id"},
                  {"--id-contains", kText, "Only ids that hold this, in any letter case"}},
      .run = Models};
  for (const Bound& bound : kBounds) command.options.push_back({bound.option, kText, bound.help});
  command.options.insert(
      command.options.end(),
      {{"--check", kFlag, "Make a small call to the model of each role"},
       {"--stats", kFlag, "Sum the recorded calls"},
       {"--by",
        kText,
        "With --stats: what to sum by; model by default",
        {"model", "role", "validator", "task", "person", "project", "day"}},
       {"--days", kNumber, "With --stats: the last N days (default 30; 0 for all)"},
       {"--all-projects", kFlag, "With --stats: every project that you may view"},
       {"--import-catalog", kText,
        "Take newer limits and prices from this copy of the api.json of models.dev"}});
  return command;
}

}  // namespace snodo
