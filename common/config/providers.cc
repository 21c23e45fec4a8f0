#include "common/config/providers.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <array>

#include "common/base/process.h"
#include "common/base/text.h"

namespace snodo {
namespace {

struct Provider {
  std::string_view name;
  std::string_view wire_format;
  std::string_view base_url;
  std::string_view key_variable;
};

constexpr auto kProviders = std::to_array<Provider>({
    {"anthropic", "anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"},
    {"openai", "openai", "https://api.openai.com/v1", "OPENAI_API_KEY"},
    {"google", "gemini", "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY"},
    {"cloudflare", "openai", "https://api.cloudflare.com/client/v4/accounts/{account}/ai/v1",
     "CLOUDFLARE_API_KEY"},
    {"deepseek", "openai", "https://api.deepseek.com", "DEEPSEEK_API_KEY"},
    {"openrouter", "openai", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"},
});

struct Route {
  std::string_view prefix;
  std::string_view provider;
  // How much of the name the provider does not want.
  std::string_view dropped = "";
};

constexpr auto kRoutes = std::to_array<Route>({
    {"claude-", "anthropic"},
    {"gpt-", "openai"},
    {"o1", "openai"},
    {"o3", "openai"},
    {"gemini/", "google", "gemini/"},
    {"gemini-", "google"},
    {"openai/@cf/", "cloudflare", "openai/"},
    {"@cf/", "cloudflare"},
});

Provider BuiltIn(std::string_view name) {
  const auto found = std::ranges::find(kProviders, name, &Provider::name);
  return found == kProviders.end() ? Provider{.wire_format = "openai"} : *found;
}

absl::StatusOr<v1::ModelEndpoint> FindProvider(const Config& config, std::string_view model) {
  v1::ModelEndpoint endpoint;
  endpoint.set_name(model);
  const auto found = [&](std::string_view provider, size_t dropped) {
    endpoint.set_provider(provider);
    endpoint.set_model_id(model.substr(dropped));
    return endpoint;
  };
  const size_t slash = model.find('/');
  const std::string block(slash == std::string_view::npos ? "" : model.substr(0, slash));
  const bool configured = Contains(config.BlockNames("providers"), block);
  // A block called `claude-proxy` or `gpt-local` must not send its calls to a vendor.
  for (const Route& route : kRoutes) {
    if (model.starts_with(route.prefix) && (!configured || absl::StrContains(route.prefix, '/'))) {
      return found(route.provider, route.dropped.size());
    }
  }
  if (configured || IsBuiltInProvider(block)) return found(block, slash + 1);
  return FailedPrecondition(
      "no provider serves the model `", model,
      "`; write it as PROVIDER/MODEL, after `snodo config set providers.PROVIDER.base_url URL`");
}

// One provider's settings, over the built-in ones.
class ProviderBlock {
 public:
  ProviderBlock(const Config& config, const std::string& name) : config_(config), name_(name) {}

  std::string Key(std::string_view field) const {
    return absl::StrCat("providers.", name_, ".", field);
  }
  std::string Get(std::string_view field, std::string_view fallback = "") const {
    const std::string value = config_.Text(Key(field));
    return value.empty() ? std::string(fallback) : value;
  }

  absl::StatusOr<std::string> BaseUrl() const {
    std::string url(absl::StripSuffix(Get("base_url", BuiltIn(name_).base_url), "/"));
    if (!absl::StartsWithIgnoreCase(url, "http://") &&
        !absl::StartsWithIgnoreCase(url, "https://")) {
      return FailedPrecondition("the provider `", name_,
                                "` needs an http or https address; run `snodo config set ",
                                Key("base_url"), " URL`");
    }
    const std::string account =
        Get("account_id", GetEnv(Get("account_id_env", "CLOUDFLARE_ACCOUNT_ID")));
    if (absl::StrReplaceAll({{"{account}", account}}, &url) > 0 && account.empty()) {
      return FailedPrecondition("run `snodo config set ", Key("account_id"),
                                " ID` to name your account");
    }
    return url;
  }

  // Empty if the provider takes no key.
  absl::StatusOr<std::string> ApiKey() const {
    const std::string variable = Get("api_key_env", BuiltIn(name_).key_variable);
    std::string key = Get("api_key", absl::StripAsciiWhitespace(GetEnv(variable)));
    if (key.empty() && (!variable.empty() || config_.Has(Key("api_key_ref")))) {
      return FailedPrecondition(
          "no API key for `", name_, "`: run `snodo config add ", ShellQuote(name_), " KEY`",
          variable.empty() ? "" : " or set " + variable, ". `snodo run --mock` needs no key");
    }
    if (!std::ranges::all_of(key, absl::ascii_isgraph)) {
      return FailedPrecondition(variable,
                                " holds a space or a character outside ASCII; set it again");
    }
    return key;
  }

 private:
  const Config& config_;
  const std::string& name_;
};

}  // namespace

bool IsBuiltInProvider(std::string_view name) { return !BuiltIn(name).name.empty(); }

absl::StatusOr<v1::ModelEndpoint> ResolveModel(const Config& config, std::string_view model,
                                               v1::Credentials& credentials) {
  ABSL_ASSIGN_OR_RETURN(v1::ModelEndpoint endpoint, FindProvider(config, model));
  const ProviderBlock block(config, endpoint.provider());
  const std::string format = absl::AsciiStrToLower(
      block.Get("litellm_provider", BuiltIn(endpoint.provider()).wire_format));
  // The original's blocks may name any built-in provider as their format.
  const std::string_view wire = IsBuiltInProvider(format) ? BuiltIn(format).wire_format : format;
  if (wire != "openai" && wire != "anthropic") {
    return FailedPrecondition("the model `", model, "` uses the `", format,
                              "` wire format, and snodo speaks `openai` and `anthropic`; set `",
                              block.Key("base_url"), "` to a compatible endpoint and `",
                              block.Key("litellm_provider"), "` to its format");
  }
  endpoint.set_wire_format(wire == "openai" ? v1::WIRE_FORMAT_OPENAI : v1::WIRE_FORMAT_ANTHROPIC);
  endpoint.set_first_party(endpoint.provider() == wire);
  ABSL_ASSIGN_OR_RETURN(*endpoint.mutable_base_url(), block.BaseUrl());
  if (wire == "anthropic" && !endpoint.base_url().ends_with("/v1"))
    endpoint.mutable_base_url()->append("/v1");
  ABSL_ASSIGN_OR_RETURN(const std::string key, block.ApiKey());
  if (!key.empty()) (*credentials.mutable_api_keys())[endpoint.provider()] = key;
  return endpoint;
}

}  // namespace snodo
