#include "common/config/providers.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/config/coders.h"

namespace snodo {
namespace {

// Ollama drops what its context cannot hold, says nothing, and cannot be asked how much that is.
constexpr std::string_view kOllamaPort = ":11434";
constexpr int kOllamaContextTokens = 4096;
constexpr std::string_view kResponses = "responses/";

// The provider's name and the model's id.
absl::StatusOr<std::pair<std::string, std::string>> Route(const Config& config,
                                                          std::string_view model) {
  if (model.starts_with("openai/@cf/")) model.remove_prefix(std::string_view("openai/").size());
  // A block called `claude-proxy` or `gpt-local` must not send its calls to a vendor.
  if (const size_t slash = model.find('/');
      slash != std::string_view::npos && slash + 1 < model.size()) {
    const ProviderBlock block(config, model.substr(0, slash));
    if (block.exists()) return std::pair(block.name(), std::string(model.substr(slash + 1)));
  }
  if (const BuiltInProvider* provider = ProviderClaiming(model))
    return std::pair(std::string(provider->name), std::string(model));
  return FailedPrecondition(
      "no provider serves the model `", model,
      "`; write it as PROVIDER/MODEL, after `snodo config set providers.PROVIDER.base_url URL`");
}

void ApplyModelInfo(const Config& config, const std::string& name, v1::ModelFacts& facts) {
  const auto number = [&](std::string_view field) {
    return config.Number(absl::StrCat("model_info.", name, ".", field));
  };
  if (const auto context = number("context_tokens"))
    facts.set_context_tokens(static_cast<int64_t>(*context));
  const std::optional<double> input = number("input_cost");
  const std::optional<double> output = number("output_cost");
  if (input && output) {
    facts.clear_prices();
    v1::Price& price = *facts.add_prices();
    price.set_cache_read(*input);
    price.set_cache_write(*input);
  }
  for (v1::Price& price : *facts.mutable_prices()) {
    price.set_input(input.value_or(price.input()));
    price.set_output(output.value_or(price.output()));
    price.set_cache_read(number("cache_read_cost").value_or(price.cache_read()));
    price.set_cache_write(number("cache_write_cost").value_or(price.cache_write()));
  }
}

}  // namespace

Path ImportedCatalogPath() { return SnodoHome() / "catalog.txt"; }

absl::StatusOr<Catalog> LoadCatalog() {
  if (!Exists(ImportedCatalogPath())) return Catalog();
  ABSL_ASSIGN_OR_RETURN(std::string text, ReadFile(ImportedCatalogPath(), limits::kMessageBytes));
  return Catalog(std::move(text));
}

absl::StatusOr<std::string> ProviderOf(const Config& config, std::string_view model) {
  ABSL_ASSIGN_OR_RETURN(const auto route, Route(config, model));
  return route.first;
}

std::vector<std::pair<std::string, std::string>> ConfiguredModels(const Config& config) {
  std::vector<std::pair<std::string, std::string>> models = {
      {config.Has("default_model") ? "default_model" : "model", DefaultModel(config)}};
  for (const char* key : {"llm.coder.model", "llm.validator.model", "llm.validator_llm.model",
                          "llm.classifier.model"}) {
    if (!config.Text(key).empty()) models.emplace_back(key, config.Text(key));
  }
  for (const char* key : {"llm.validator.fallback", "llm.recon.models"}) {
    for (const std::string& model : config.List(key)) models.emplace_back(key, model);
  }
  // An external coder has its own names for models. Only `model` serves other roles too.
  if (const auto split = SplitCoderModel(config, models[0].second)) models[0].second = split->model;
  std::erase_if(
      models, [&](const auto& entry) { return SplitCoderModel(config, entry.second).has_value(); });
  return models;
}

std::string DefaultModel(const Config& config) {
  return config.Text(config.Text("default_model").empty() ? "model" : "default_model");
}

std::string ModelName(const ProviderBlock& provider, std::string_view model_id) {
  const BuiltInProvider* claimant = ProviderClaiming(model_id);
  return claimant != nullptr && claimant->name == provider.name()
             ? std::string(model_id)
             : absl::StrCat(provider.name(), "/", model_id);
}

v1::ModelFacts FactsOf(const Config& config, const Catalog& catalog, const ProviderBlock& provider,
                       std::string_view model_id) {
  std::string listed = provider.Get("catalog_provider", provider.built_in().catalog_name);
  if (const BuiltInProvider* known = FindBuiltInProvider(listed)) listed = known->catalog_name;
  v1::ModelFacts facts = catalog.Find(listed, model_id);
  if (const int context = config.Int(provider.Key("context_tokens")); context > 0) {
    facts.set_context_tokens(context);
  } else if (absl::StrContains(provider.Get("base_url", provider.built_in().base_url),
                               kOllamaPort)) {
    facts.set_context_tokens(kOllamaContextTokens);
  }
  for (const std::string& name : config.BlockNames("model_info")) {
    const auto route = Route(config, name);
    if (route.ok() && route->first == provider.name() &&
        absl::StripPrefix(route->second, kResponses) == model_id)
      ApplyModelInfo(config, name, facts);
  }
  return facts;
}

absl::StatusOr<v1::ModelEndpoint> ResolveModel(const Config& config, std::string_view model,
                                               v1::Credentials& credentials) {
  ABSL_ASSIGN_OR_RETURN(const auto route, Route(config, model));
  const ProviderBlock provider(config, route.first);
  std::string_view id = route.second;
  v1::ModelEndpoint endpoint;
  endpoint.set_name(model);
  endpoint.set_provider(provider.name());
  ABSL_ASSIGN_OR_RETURN(*endpoint.mutable_base_url(), provider.BaseUrl());
  ABSL_ASSIGN_OR_RETURN(v1::WireFormat format, provider.Format(id));
  if (provider.name() == "openai" && absl::ConsumePrefix(&id, kResponses))
    format = v1::WIRE_FORMAT_OPENAI_RESPONSES;
  endpoint.set_model_id(id);
  endpoint.set_wire_format(format);
  // A block may aim `openai` at a proxy for OpenAI's models, or at a server of other ones.
  endpoint.set_first_party(
      provider.name() == "openai" &&
      (endpoint.base_url().starts_with(provider.built_in().base_url) ||
       (ProviderClaiming(id) == &provider.built_in() && !id.starts_with("gpt-oss"))));
  endpoint.set_refuses_stream_options(
      std::ranges::contains(provider.built_in().quirks, "no_stream_options"));
  // These vendors' own clients take an address without the version.
  std::string& url = *endpoint.mutable_base_url();
  if (format == v1::WIRE_FORMAT_ANTHROPIC && !url.ends_with("/v1")) url += "/v1";
  if (format == v1::WIRE_FORMAT_GEMINI && !absl::StrContains(url.substr(url.rfind('/')), "/v1"))
    url += "/v1beta";
  ABSL_ASSIGN_OR_RETURN(const Catalog catalog, LoadCatalog());
  *endpoint.mutable_facts() = FactsOf(config, catalog, provider, id);
  ABSL_RETURN_IF_ERROR(provider.AddAccess(credentials));
  return endpoint;
}

absl::StatusOr<v1::ModelSettings> ResolveForRole(const Config& config, std::string_view model,
                                                 const std::string& role,
                                                 v1::Credentials& credentials) {
  v1::ModelSettings settings;
  // A `model` that chooses an external coder serves the other roles without its prefix.
  const std::optional<PrefixedModel> split = SplitCoderModel(config, model);
  ABSL_ASSIGN_OR_RETURN(*settings.add_endpoints(),
                        ResolveModel(config, split ? split->model : model, credentials));
  settings.set_max_tokens(config.Int("llm." + role + ".max_tokens"));
  settings.set_reasoning_effort(
      absl::AsciiStrToLower(config.Text("llm." + role + ".reasoning_effort")));
  settings.set_retries(config.Int("llm.num_retries"));
  settings.set_silence_timeout_seconds(config.Int("llm.coder.silence_timeout_seconds"));
  return settings;
}

}  // namespace snodo
