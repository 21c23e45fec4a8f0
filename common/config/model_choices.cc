#include "common/config/model_choices.h"

#include <absl/strings/strip.h>

#include "common/base/text.h"
#include "common/config/providers.h"

namespace snodo {

absl::StatusOr<v1::ReconSettings> ChooseReconSettings(const Config& config,
                                                      const v1::ReconOptions& options,
                                                      v1::Credentials& credentials) {
  std::vector<std::string> models(options.models().begin(), options.models().end());
  const int count = !models.empty()              ? options.models_size()
                    : options.agent_count() != 0 ? options.agent_count()
                                                 : config.Int("llm.recon.num_agents");
  if (count < 1 || count > kMaxReconAgents)
    return OverLimit("a recon has from 1 to ", kMaxReconAgents, " agents");
  if (models.empty()) models = config.List("llm.recon.models");
  if (models.empty()) models = {DefaultModel(config)};

  v1::ReconSettings settings;
  settings.set_deadline_seconds(config.Int("llm.recon.deadline_seconds"));
  for (int i = 0; i < count; ++i) {
    v1::ModelSettings& agent = *settings.add_agents();
    ABSL_ASSIGN_OR_RETURN(agent,
                          ResolveForRole(config, models[i % models.size()], "recon", credentials));
    agent.set_max_tool_turns(config.Int("llm.recon.max_tool_turns"));
    // A lone agent has the rest of the list to fall back on.
    for (size_t next = 1; count == 1 && next < models.size(); ++next) {
      ABSL_ASSIGN_OR_RETURN(*agent.add_endpoints(),
                            ResolveModel(config, models[next], credentials));
    }
  }
  return settings;
}

absl::StatusOr<std::vector<ModelInUse>> ModelsInUse(const Config& config,
                                                    const v1::RunSettings& run,
                                                    v1::Credentials& credentials) {
  std::vector<ModelInUse> models;
  const auto add = [&](const v1::ModelSettings& settings, const std::string& role) {
    for (const v1::ModelEndpoint& endpoint : settings.endpoints()) {
      const auto same = std::ranges::find(models, endpoint.name(), [](const ModelInUse& model) {
        return model.settings.endpoints(0).name();
      });
      if (same != models.end()) {
        absl::StrAppend(&same->roles, ", ", role);
        continue;
      }
      v1::ModelSettings& alone = models.emplace_back(settings, role).settings;
      alone.clear_endpoints();
      *alone.add_endpoints() = endpoint;
    }
  };
  add(run.coder_model(), "coder");
  for (const auto& [validator, model] : std::map<std::string, v1::ModelSettings>(
           run.judge_models().begin(), run.judge_models().end()))
    add(model, "validator " + validator);
  add(run.classifier_model(), "classifier");
  for (const std::string& name : config.List("llm.recon.models")) {
    ABSL_ASSIGN_OR_RETURN(const v1::ModelSettings model,
                          ResolveForRole(config, name, "recon", credentials));
    add(model, "recon");
  }
  return models;
}

absl::StatusOr<v1::ListModelsRequest> DescribeListing(const Config& config, std::string_view name) {
  const ProviderBlock provider(config, name);
  if (!provider.exists())
    return NotFound("there is no provider `", FirstLine(name, 60),
                    "`; `snodo models` lists those that you can use");
  v1::ListModelsRequest request;
  ABSL_ASSIGN_OR_RETURN(*request.mutable_endpoint(), ResolveModel(config, provider.name() + "/any",
                                                                  *request.mutable_credentials()));
  const std::string& base = request.endpoint().base_url();
  request.set_url(provider.Get("models_endpoint",
                               std::ranges::contains(provider.built_in().quirks, "model_search")
                                   ? absl::StrCat(absl::StripSuffix(base, "/v1"), "/models/search")
                                   : base + "/models"));
  return request;
}

absl::Status AddKnownFacts(const Config& config, std::string_view name,
                           v1::ListModelsResponse& listing) {
  ABSL_ASSIGN_OR_RETURN(const Catalog catalog, LoadCatalog());
  const ProviderBlock provider(config, name);
  for (v1::ListedModel& model : *listing.mutable_models())
    model.mutable_facts()->MergeFrom(FactsOf(config, catalog, provider, model.id()));
  return absl::OkStatus();
}

}  // namespace snodo
