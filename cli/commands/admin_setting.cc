#include "cli/commands/admin.h"
#include "cli/shell/input.h"

namespace snodo {
namespace {

// By key. Nothing removes one.
using SettingChanges = std::map<std::string, std::optional<std::string>>;

Outcome ShowSettings(const std::string& prefix, const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Client client, ConnectToTeam());
  ABSL_ASSIGN_OR_RETURN(const auto response,
                        client.Call(&AdminStub::ListSettings, v1::ListSettingsRequest()));
  Json settings = Json::object();
  std::string text;
  for (const v1::Setting& setting : response.settings()) {
    if (!setting.key().starts_with(prefix)) continue;
    ABSL_ASSIGN_OR_RETURN(settings[setting.key()], ParseJson(setting.value()));
    absl::StrAppend(&text, setting.key(), ": ", setting.value(), "\n");
  }
  return args.Show({{"settings", settings}}, text.empty() ? "Nothing is set." : text);
}

Outcome ChangeSettings(const SettingChanges& changes, const std::string& shown, const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Client client, ConnectToTeam());
  v1::ChangeSettingsRequest request;
  for (const auto& [key, value] : changes) {
    v1::Setting& setting = *request.add_settings();
    setting.set_key(key);
    if (value) setting.set_value(*value);
  }
  ABSL_RETURN_IF_ERROR(client.Call(&AdminStub::ChangeSettings, request).status());
  return ShowSettings(shown, args);
}

Outcome SetSetting(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const std::string value, ValueOrInput(args.Text("VALUE")));
  return ChangeSettings({{args.Text("KEY"), value}}, args.Text("KEY"), args);
}

Outcome Unset(const Args& args) {
  return ChangeSettings({{args.Text("KEY"), std::nullopt}}, args.Text("KEY"), args);
}

Outcome ChangeProvider(bool removes, const Args& args) {
  const std::string block = "providers." + absl::AsciiStrToLower(args.Text("NAME")) + ".";
  SettingChanges changes;
  for (const auto& [flag, field] : {std::pair("--key", "api_key"),
                                    {"--key-env", "api_key_env"},
                                    {"--base-url", "base_url"},
                                    {"--format", "litellm_provider"}}) {
    if (removes) changes[block + field];
    if (!args.Has(flag)) continue;
    ABSL_ASSIGN_OR_RETURN(changes[block + field], ValueOrInput(args.Text(flag)));
  }
  if (changes.empty()) return UsageError("give --key, --key-env or --base-url");
  return ChangeSettings(changes, block, args);
}

}  // namespace

std::vector<Command> AdminSettingCommands() {
  const Option provider{"NAME", kRequired, "Such as anthropic or openai"};
  const Option key{"KEY", kRequired, "A dotted key, as in config.yml"};
  return {
      {.name = "provider",
       .help = "The server's model providers",
       .subcommands = {{"add",
                        "Add one, or change it",
                        {provider,
                         {"--key", kText, "Its API key, or - to read it from standard input"},
                         {"--key-env", kText, "A variable of the controllers that holds the key"},
                         {"--base-url", kText, "Its address"},
                         {"--format", kText, "Its wire format", {"openai", "anthropic"}}},
                        std::bind_front(ChangeProvider, false)},
                       {"remove",
                        "Forget its key and address",
                        {provider},
                        std::bind_front(ChangeProvider, true)},
                       {"list",
                        "List them, with keys masked",
                        {},
                        std::bind_front(ShowSettings, "providers.")}}},
      {.name = "config",
       .help = "The server's settings: models, code hosts, sign-in and the sandbox",
       .subcommands = {
           {"show", "Print them, with secrets masked", {}, std::bind_front(ShowSettings, "")},
           {"set",
            "Change one",
            {key, {"VALUE", kRequired, "The value, or - to read it from standard input"}},
            SetSetting},
           {"unset", "Remove one", {key}, Unset}}}};
}

}  // namespace snodo
