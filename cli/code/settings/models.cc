#include "cli/code/settings/models.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "common/base/process.h"
#include "common/base/text.h"
#include "common/config/coders.h"
#include "common/config/providers.h"

namespace snodo::code {
namespace {

// For a server that `--base-url` names, and whose model no provider claims.
constexpr const char* kCustom = "custom";

Json ToJson(const YamlNode& node) {
  if (node.kind == YamlNode::Kind::kScalar) return node.text;
  if (node.kind == YamlNode::Kind::kList)
    return JsonArray(node.items, [](const YamlPtr& item) { return ToJson(*item); });
  Json map;
  for (const YamlEntry& entry : node.entries) map[entry.key] = ToJson(*entry.value);
  return map;
}

absl::StatusOr<Config> Overlay(const Config& config,
                               const std::map<std::string, Provider>& providers) {
  if (providers.empty()) return config;
  Json root = ToJson(*config.root());
  for (const auto& [name, provider] : providers) {
    Json& block = root["providers"][ProviderBlock(config, name).name()];
    if (block.is_null()) block = Json::object();
    if (!provider.base_url.empty()) block["base_url"] = provider.base_url;
    if (provider.context_tokens > 0) block["context_tokens"] = provider.context_tokens;
    const std::string kind = absl::AsciiStrToLower(provider.api_kind);
    if (!kind.empty()) block["litellm_provider"] = absl::StripSuffix(kind, "_compat");
    if (!provider.env_key.empty()) block["api_key_env"] = provider.env_key;
    // While the variable is unset, the key that `login` stored serves.
    if (GetEnv(provider.env_key).empty()) continue;
    block.erase("api_key");
    block.erase("api_key_ref");
  }
  return Config::Parse(root.dump(-1, ' ', false, Json::error_handler_t::replace),
                       SnodoConfigPath());
}

std::string Under(const std::string& provider, const std::string& model) {
  return provider.empty() || model.starts_with(provider + "/") ? model
                                                               : absl::StrCat(provider, "/", model);
}

bool ClaimsModels(const BuiltInProvider& provider) {
  return std::ranges::any_of(provider.other_names,
                             [](std::string_view name) { return name.ends_with('*'); });
}

std::string UsualModel(const Config& config) {
  const std::string own = config.Text("llm.coder.model");
  return own.empty() || SplitCoderModel(config, own) ? ConfiguredModels(config)[0].second : own;
}

absl::Status ApplyAddress(const ModelFlags& flags, Models& models) {
  if (flags.base_url.empty() && flags.api_key_env.empty()) return absl::OkStatus();
  if (!flags.api_key_env.empty() && GetEnv(flags.api_key_env).empty())
    return FailedPrecondition(
        "--api-key-env takes the name of a variable, and that one is not set");
  absl::StatusOr<std::string> provider = ProviderOf(models.config, models.main);
  if (!provider.ok() && !flags.base_url.empty()) {
    provider = models.provider = kCustom;
    models.main = Under(kCustom, models.main);
  }
  ABSL_RETURN_IF_ERROR(provider.status());
  ABSL_ASSIGN_OR_RETURN(models.config,
                        Overlay(models.config, {{*provider, {flags.api_key_env, flags.base_url}}}));
  return absl::OkStatus();
}

}  // namespace

Path SnodoConfigPath() { return SnodoHome() / "config.yml"; }

absl::StatusOr<Config> OverlaidConfig(const Settings& settings) {
  ABSL_ASSIGN_OR_RETURN(const Config own, Config::Load(SnodoConfigPath()));
  return Overlay(own, settings.providers);
}

std::string ActiveProfile(const Settings& settings, const std::string& flag) {
  const std::string chosen = flag.empty() ? GetEnv("SNO_PROFILE") : flag;
  return chosen.empty() ? settings.active : chosen;
}

absl::Status NoSuchProfile(const Settings& settings, const std::string& name) {
  std::vector<std::string> names;
  names.reserve(settings.profiles.size());
  for (const auto& [known, profile] : settings.profiles) names.push_back(known);
  return NotFound(
      "there is no profile `", FirstLine(name, 60), "`; ",
      names.empty() ? "`snodo code init` makes one" : "the profiles are " + ListPaths(names));
}

absl::StatusOr<Models> Models::Choose(const Settings& settings, const ModelFlags& flags) {
  Models models;
  ABSL_ASSIGN_OR_RETURN(models.config, OverlaidConfig(settings));
  models.profile = ActiveProfile(settings, flags.profile);
  if (!models.profile.empty() && !settings.profiles.contains(models.profile))
    return NoSuchProfile(settings, models.profile);
  const Profile profile = models.profile.empty() ? Profile() : settings.profiles.at(models.profile);
  models.provider = profile.provider;
  models.weak = models.Qualify(profile.weak_model);
  models.embed = models.Qualify(profile.embed_model);

  const std::string named =
      flags.model.empty() && flags.profile.empty() ? GetEnv("SNO_MODEL") : flags.model;
  if (!named.empty()) {
    models.main = models.Qualify(named);
  } else if (!profile.model.empty()) {
    models.main = Under(profile.provider, profile.model);
  } else {
    models.main = models.Qualify(UsualModel(models.config));
  }
  if (named.empty()) models.think = models.Qualify(profile.think_model);
  ABSL_RETURN_IF_ERROR(ApplyAddress(flags, models));
  return models;
}

std::string Models::Qualify(const std::string& typed) const {
  const size_t slash = typed.find('/');
  if (typed.empty() ||
      (slash != std::string::npos && ProviderBlock(config, typed.substr(0, slash)).exists()))
    return typed;
  // A gateway serves any vendor's models, but one vendor does not serve another's.
  const BuiltInProvider& own = ProviderBlock(config, provider).built_in();
  const BuiltInProvider* claimant = ProviderClaiming(typed);
  return claimant != nullptr && claimant != &own && ClaimsModels(own) ? typed
                                                                      : Under(provider, typed);
}

absl::StatusOr<v1::ModelSettings> Models::Resolve(const std::string& name,
                                                  v1::Credentials& credentials) const {
  absl::StatusOr<v1::ModelSettings> settings = ResolveForRole(config, name, "coder", credentials);
  if (absl::StrContains(settings.status().message(), "no API key"))
    return FailedPrecondition(settings.status().message(),
                              ". `snodo code init` sets up another provider");
  const std::optional<double> temperature = config.Number("llm.coder.temperature");
  if (settings.ok() && temperature) settings->set_temperature(*temperature);
  return settings;
}

}  // namespace snodo::code
