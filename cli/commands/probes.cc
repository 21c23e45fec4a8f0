// `snodo models --check` and `snodo config test`, which each make real calls.
#include "cli/commands/commands.h"
#include "cli/commands/models.h"
#include "cli/flow/model_lists.h"
#include "cli/flow/recon.h"
#include "cli/local/stack.h"
#include "cli/shell/terminal.h"
#include "common/base/text.h"
#include "common/config/model_choices.h"
#include "common/config/providers.h"
#include "common/config/run_settings.h"
#include "common/protocol/rules.h"

namespace snodo {
namespace {

// `subject` names what `Probed::roles` holds.
Outcome ReportProbes(const Args& args, const std::string& subject,
                     const std::vector<Probed>& results) {
  Json fields = {{"checks", Json::array()}};
  std::vector<std::vector<std::string>> rows = {
      {absl::AsciiStrToUpper(subject), "MODEL", "RESULT"}};
  for (const Probed& result : results) {
    fields["checks"].push_back({{subject, result.roles},
                                {"model", TextOrNull(result.model)},
                                {"ok", result.error.empty()},
                                {"error", TextOrNull(result.error)}});
    rows.push_back(
        {result.roles, result.model, result.error.empty() ? "ok" : "failed: " + result.error});
  }
  const auto failures =
      std::ranges::count_if(results, [](const Probed& result) { return !result.error.empty(); });
  if (failures > 0) fields["error"] = Count(failures, "check") + " failed";
  return args.Show(fields, Table(rows, "This mode calls no model."), failures > 0 ? 1 : 0);
}

// Outside a project: a mode with the built-in coder and one judge.
v1::Rules PlainRules() {
  v1::Rules rules;
  rules.add_validators()->set_id("(any)");
  rules.mutable_validators(0)->add_criteria("(any)");
  return rules;
}

// Its `probe_model`, or one that a role uses, or the cheapest that it lists.
absl::StatusOr<std::string> ModelToTry(const ModelLists& lists, const ProviderBlock& provider) {
  if (const std::string id = provider.Get("probe_model"); !id.empty())
    return id.starts_with(provider.name() + "/") ? id : provider.name() + "/" + id;
  for (const auto& [key, model] : ConfiguredModels(lists.config())) {
    if (ProviderOf(lists.config(), model).value_or("") == provider.name()) return model;
  }
  ABSL_ASSIGN_OR_RETURN(const v1::ListModelsResponse listing,
                        lists.Models(provider.name(), /*afresh=*/true));
  if (listing.models().empty())
    return NotFound("it lists no model; set `", provider.Key("probe_model"), "`");
  // One that charges nothing for output may well give none, as an embedding model does.
  const auto cheapest =
      std::ranges::min_element(listing.models(), {}, [](const v1::ListedModel& model) {
        const double price = model.facts().prices().empty() ? 0 : model.facts().prices(0).output();
        return std::pair(price == 0, price);
      });
  return ModelName(provider, cheapest->id());
}

Outcome TestKeys(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const ModelLists lists, ModelLists::Open());
  if (lists.client().team())
    return FailedPrecondition(
        "a team server uses its own keys; try them with `snodo models --check`");
  v1::StartProbeRequest request;
  std::vector<Probed> results;
  for (const std::string& name : UsableProviders(lists.config())) {
    const absl::StatusOr<std::string> model =
        ModelToTry(lists, ProviderBlock(lists.config(), name));
    const absl::StatusOr<v1::ModelSettings> settings =
        model.ok()
            ? ResolveForRole(lists.config(), *model, "classifier", *request.mutable_credentials())
            : model.status();
    results.push_back({model.value_or(""), name, std::string(settings.status().message())});
    if (settings.ok()) *request.add_models() = *settings;
  }
  if (results.empty())
    return NotFound("no provider has a key; add one with `snodo config add PROVIDER -`");
  ABSL_ASSIGN_OR_RETURN(const std::vector<Probed> probed, ProbeModels(lists.client(), request));
  auto next = probed.begin();
  for (Probed& result : results) {
    if (result.error.empty()) result.error = (next++)->error;
  }
  return ReportProbes(args, "provider", results);
}

}  // namespace

Outcome CheckModels(const Args& args) {
  v1::StartProbeRequest request;
  v1::Rules rules = PlainRules();
  ABSL_ASSIGN_OR_RETURN(const Client client, Connect());
  if (client.team() || Project::Find().ok()) {
    ABSL_ASSIGN_OR_RETURN(const GovernedProject open, GovernedProject::Open());
    ABSL_ASSIGN_OR_RETURN(rules, ResolveRules(open.file.protocol, open.state.mode(), ""));
    request.set_project_id(open.project.id);
  }
  std::vector<ModelInUse> models;
  if (!client.team()) {
    ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
    ABSL_ASSIGN_OR_RETURN(
        const v1::RunSettings run,
        ChooseRunSettings(config, {.rules = rules}, *request.mutable_credentials()));
    ABSL_ASSIGN_OR_RETURN(models, ModelsInUse(config, run, *request.mutable_credentials()));
  }
  for (const ModelInUse& model : models) *request.add_models() = model.settings;
  ABSL_ASSIGN_OR_RETURN(std::vector<Probed> results, ProbeModels(client, request));
  for (size_t i = 0; i < models.size(); ++i) results.at(i).roles = models[i].roles;
  return ReportProbes(args, "roles", results);
}

Command ConfigTestCommand() {
  return {"test",
          "Make a small call with each key. Exits 1 if one fails, or there is none",
          {},
          TestKeys};
}

}  // namespace snodo
