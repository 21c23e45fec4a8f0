#include "common/config/provider_block.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <fnmatch.h>

#include "common/base/process.h"
#include "common/base/text.h"
#include "common/config/key_reference.h"

namespace snodo {
namespace {

const BuiltInProvider kNotBuiltIn{.wire_format = "openai"};

v1::WireFormat FormatNamed(std::string_view name) {
  // The original's blocks may name any provider as their format.
  if (const BuiltInProvider* provider = FindBuiltInProvider(name)) name = provider->wire_format;
  if (name == "openai") return v1::WIRE_FORMAT_OPENAI;
  if (name == "openai_responses") return v1::WIRE_FORMAT_OPENAI_RESPONSES;
  if (name == "anthropic") return v1::WIRE_FORMAT_ANTHROPIC;
  return name == "gemini" ? v1::WIRE_FORMAT_GEMINI : v1::WIRE_FORMAT_UNSPECIFIED;
}

}  // namespace

ProviderBlock::ProviderBlock(const Config& config, std::string_view name)
    : config_(config), name_(name), built_in_(FindBuiltInProvider(absl::AsciiStrToLower(name))) {
  if (built_in_ == nullptr) {
    built_in_ = &kNotBuiltIn;
  } else if (!std::ranges::contains(config.BlockNames("providers"), name_)) {
    name_ = built_in_->name;
  }
}

bool ProviderBlock::exists() const {
  return built_in_ != &kNotBuiltIn || std::ranges::contains(config_.BlockNames("providers"), name_);
}

std::string ProviderBlock::Key(std::string_view field) const {
  return absl::StrCat("providers.", name_, ".", field);
}

std::string ProviderBlock::Get(std::string_view field, std::string_view fallback) const {
  const std::string value = config_.Text(Key(field));
  return value.empty() ? std::string(fallback) : value;
}

absl::StatusOr<std::string> ProviderBlock::BaseUrl() const {
  if (!Get("auth").empty()) {
    return FailedPrecondition(
        "`", Key("auth"),
        "` asks for a subscription's sign-in, which only that vendor's own coder can use; "
        "choose the coder `codex-cli`, and give the judges a provider with a key");
  }
  std::string url(absl::StripSuffix(Get("base_url", built_in_->base_url), "/"));
  if (!absl::StartsWithIgnoreCase(url, "http://") && !absl::StartsWithIgnoreCase(url, "https://")) {
    return FailedPrecondition("the provider `", name_,
                              "` needs an http or https address; run `snodo config set ",
                              Key("base_url"), " URL`");
  }
  const std::string account =
      Get("account_id", GetEnv(Get("account_id_env", "CLOUDFLARE_ACCOUNT_ID")));
  if (absl::StrReplaceAll({{"{account}", account}}, &url) > 0 && account.empty())
    return FailedPrecondition("run `snodo config set ", Key("account_id"),
                              " ID` to name your account");
  return url;
}

absl::StatusOr<v1::WireFormat> ProviderBlock::Format(std::string_view model_id) const {
  // OpenAI's reasoning models take tools only through Responses; its older ones do not reason.
  const bool responses = name_ == "openai" &&
                         Get("base_url", built_in_->base_url).starts_with(built_in_->base_url) &&
                         !model_id.starts_with("gpt-3") && !model_id.starts_with("gpt-4");
  std::string name = Get("litellm_provider", built_in_->wire_format);
  if (responses && name == "openai") name = "openai_responses";
  if (const YamlPtr routes = config_.Find(Key("model_routes"))) {
    for (const YamlPtr& route : routes->items) {
      const std::string& match = route->Find("match")->value->text;
      if (!model_id.starts_with(match) &&
          fnmatch(match.c_str(), std::string(model_id).c_str(), 0) != 0)
        continue;
      name = route->Find("litellm_provider")->value->text;
      break;
    }
  }
  const v1::WireFormat format = FormatNamed(absl::AsciiStrToLower(name));
  if (format != v1::WIRE_FORMAT_UNSPECIFIED) return format;
  return FailedPrecondition("the provider `", name_, "` uses the wire format `", name, "`; set `",
                            Key("litellm_provider"),
                            "` to openai, openai_responses, anthropic or gemini, and `",
                            Key("base_url"), "` to an endpoint that speaks it");
}

std::vector<std::string> ProviderBlock::KeyVariables() const {
  if (const std::string own = Get("api_key_env"); !own.empty()) return {own};
  return {built_in_->key_variables.begin(), built_in_->key_variables.end()};
}

// A server of the user's own is asked for no key, whatever the block is called.
bool ProviderBlock::NeedsKey() const {
  return !Get("api_key_env").empty() ||
         (!built_in_->key_variables.empty() &&
          Get("base_url", built_in_->base_url).starts_with(built_in_->base_url));
}

bool ProviderBlock::IsUsable() const {
  return !Get("api_key").empty() || !Get("api_key_ref").empty() ||
         std::ranges::any_of(
             KeyVariables(),
             [](const std::string& name) { return !CleanText(GetEnv(name)).empty(); }) ||
         (!NeedsKey() && std::ranges::contains(config_.BlockNames("providers"), name_));
}

absl::StatusOr<std::string> ProviderBlock::FindKey() const {
  if (std::string key = Get("api_key"); !key.empty()) return key;
  if (const std::string reference = Get("api_key_ref"); !reference.empty()) {
    absl::StatusOr<std::string> key = FollowKeyReference(reference);
    return key.ok() ? key : Annotate(key.status(), Key("api_key_ref"));
  }
  const std::vector<std::string> variables = KeyVariables();
  for (const std::string& variable : variables) {
    if (std::string key = CleanText(GetEnv(variable)); !key.empty()) return key;
  }
  if (!NeedsKey()) return "";
  return FailedPrecondition("no API key for `", name_, "`: run `snodo config add ",
                            ShellQuote(name_), " KEY` or set ", variables[0]);
}

absl::Status ProviderBlock::AddAccess(v1::Credentials& credentials) const {
  if (credentials.api_keys().contains(name_)) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::string key, FindKey());
  if (!std::ranges::all_of(key, absl::ascii_isgraph))
    return FailedPrecondition("the key for `", name_,
                              "` holds a space or a character outside ASCII; set it again");
  if (!key.empty()) (*credentials.mutable_api_keys())[name_] = key;
  if (const YamlPtr headers = config_.Find(Key("extra_headers"))) {
    std::string& lines = (*credentials.mutable_extra_headers())[name_] = "";
    for (const YamlEntry& header : headers->entries)
      absl::StrAppend(&lines, header.key, ": ", header.value->text, "\n");
  }
  return absl::OkStatus();
}

std::vector<std::string> UsableProviders(const Config& config) {
  std::vector<std::string> names;
  const auto consider = [&](std::string_view name) {
    if (!std::ranges::contains(names, name) && ProviderBlock(config, name).IsUsable())
      names.emplace_back(name);
  };
  for (const BuiltInProvider& provider : BuiltInProviders()) consider(provider.name);
  for (const std::string& name : config.BlockNames("providers")) consider(name);
  return names;
}

}  // namespace snodo
