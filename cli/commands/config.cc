

#include <iostream>

#include "cli/commands/commands.h"
#include "cli/flow/notifications.h"
#include "cli/flow/open_project.h"
#include "cli/local/stack.h"
#include "common/base/text.h"
#include "common/config/key_reference.h"
#include "common/config/providers.h"
#include "snodo/v1/notification_service.grpc.pb.h"

namespace snodo {
namespace {

Outcome ShowConfig(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
  Json settings = Json::object();
  std::string text = "# " + UserConfigPath().native();
  for (const std::string& key : config.Keys()) {
    ABSL_ASSIGN_OR_RETURN(const Json value, config.Show(key));
    settings[key] = value;
    absl::StrAppend(&text, "\n", key, ": ",
                    value.is_string() ? value.get<std::string>() : DumpJson(value),
                    config.Has(key) ? "" : "  # default");
  }
  return args.Show({{"path", UserConfigPath().native()}, {"settings", settings}}, text);
}

// Reads the value back from the file, masked if it is a secret.
Outcome ShowOne(const Args& args, const std::string& key, const std::string& before_value) {
  ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
  ABSL_ASSIGN_OR_RETURN(const Json value, config.Show(key));
  return args.Show({{"key", key}, {"value", value}},
                   before_value + (value.is_string() ? value.get<std::string>() : DumpJson(value)));
}

Outcome SetConfig(const Args& args, const std::string& key, const std::string& value) {
  ABSL_RETURN_IF_ERROR(Config::Change(UserConfigPath(), key, value));
  return ShowOne(args, key, key + " = ");
}

absl::StatusOr<std::string> ProviderSetting(const Args& args, std::string_view field) {
  ABSL_ASSIGN_OR_RETURN(const Config config, Config::Load(UserConfigPath()));
  return ProviderBlock(config, args.Text("PROVIDER")).Key(field);
}

Outcome AddKey(const Args& args) {
  if (args.Has("KEY") == args.Has("--ref")) return UsageError("give either the key or --ref");
  ABSL_ASSIGN_OR_RETURN(const std::string setting, ProviderSetting(args, "api_key"));
  if (args.Has("--ref")) {
    ABSL_RETURN_IF_ERROR(FollowKeyReference(args.Text("--ref")).status());
    ABSL_RETURN_IF_ERROR(Config::Change(UserConfigPath(), setting + "_ref", args.Text("--ref")));
    // A stored key would go before it.
    ABSL_RETURN_IF_ERROR(Config::Change(UserConfigPath(), setting, std::nullopt));
    return ShowOne(args, setting + "_ref", setting + "_ref = ");
  }
  std::string key = args.Text("KEY");
  if (key == "-") std::getline(std::cin, key);
  if (CleanText(key).empty()) return UsageError("the key is empty");
  return SetConfig(args, setting, CleanText(key));
}

Outcome RemoveKey(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Config config, LoadUserConfig());
  ABSL_ASSIGN_OR_RETURN(const std::string setting, ProviderSetting(args, "api_key"));
  if (!config.Has(setting) && !config.Has(setting + "_ref"))
    return NotFound("no key is stored for `", args.Text("PROVIDER"), "`");
  for (const std::string& key : {setting, setting + "_ref"}) {
    if (config.Has(key)) ABSL_RETURN_IF_ERROR(Config::Change(UserConfigPath(), key, std::nullopt));
  }
  return args.Show({{"key", setting}}, "Removed " + setting);
}

Outcome TestNotifications(const Args& args) {
  if (!args.Has("--notify-test"))
    return UsageError("name a command; `snodo config --help` lists them");
  ABSL_ASSIGN_OR_RETURN(const Client client, Connect());
  if (!client.team()) ABSL_RETURN_IF_ERROR(LoadUserConfig().status());
  v1::Credentials credentials;
  AddNotifications(client, credentials);
  v1::TestNotificationsRequest request;
  *request.mutable_notifications() = credentials.notifications();
  ABSL_ASSIGN_OR_RETURN(const auto response,
                        client.Call(&v1::NotificationService::Stub::TestNotifications, request));
  Json fields = {{"targets", Json::array()}};
  std::string text;
  size_t failures = 0;
  for (const auto& result : response.results()) {
    const std::string& problem = result.problem();
    failures += problem.empty() ? 0 : 1;
    fields["targets"].push_back(
        {{"name", result.name()}, {"type", result.type()}, {"problem", TextOrNull(problem)}});
    absl::StrAppend(&text, result.name(), " (", result.type(),
                    "): ", problem.empty() ? "sent" : "failed: " + problem, "\n");
  }
  if (failures > 0) fields["error"] = Count(failures, "target") + " failed";
  return args.Show(fields, text, failures > 0 ? 1 : 0);
}

}  // namespace

Command ConfigCommand() {
  const Option provider{"PROVIDER", kRequired, "Such as anthropic or openai"};
  const Option key{"KEY", kRequired, "A dotted key, such as llm.coder.model"};
  return {.name = "config",
          .help = "Your models, keys and sandbox settings",
          .options = {{"--notify-test", kFlag, "Send a test message to each notification target"}},
          .run = TestNotifications,
          .subcommands = {
              {"show", "Print every setting, with secrets masked", {}, ShowConfig},
              {"add",
               "Store a provider's API key",
               {provider,
                {"KEY", kArgument, "The key, or - to read it from standard input"},
                {"--ref", kText,
                 "Fetch it for each run instead: env:NAME, or 'command:PROGRAM ARGUMENTS'"}},
               AddKey},
              {"remove", "Forget a provider's API key", {provider}, RemoveKey},
              ConfigTestCommand(),
              ConfigValidateCommand(),
              {"get",
               "Print one setting",
               {key},
               [](const Args& args) { return ShowOne(args, args.Text("KEY"), ""); }},
              {"set",
               "Change one setting",
               {key, {"VALUE", kRequired, "For a list, its entries with commas between"}},
               [](const Args& args) {
                 return SetConfig(args, args.Text("KEY"), args.Text("VALUE"));
               }}}};
}

}  // namespace snodo
