// Profiles and keys: `init`, `list`, `use`, `current`, `login` and `logout`.
#include <re2/re2.h>

#include "cli/code/commands/commands.h"
#include "cli/code/commands/setup.h"
#include "cli/code/screen/interrupt.h"
#include "cli/code/screen/keyboard.h"
#include "cli/shell/input.h"
#include "cli/shell/warning.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/config/providers.h"

namespace snodo::code {
namespace {

std::string FirstVariable(const ProviderBlock& provider) {
  const std::vector<std::string_view>& variables = provider.built_in().key_variables;
  return provider.Get("api_key_env", variables.empty() ? "" : variables[0]);
}

Outcome Init(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Settings settings, LoadSettings());
  ABSL_ASSIGN_OR_RETURN(const Config config, OverlaidConfig(settings));
  const bool asks = !args.Has("--headless");
  if (asks && !HasTerminal())
    return UsageError(
        "there is no terminal to ask on; pass --headless, with --provider and --model");
  const auto value = [&](const char* flag, std::string_view question, const std::string& usual) {
    return args.Has(flag) || !asks ? CleanText(args.Text(flag, usual)) : AskText(question, usual);
  };
  const std::vector<std::string> usable = UsableProviders(config);
  const std::string name = value("--name", "Name of the profile", "default");
  const ProviderBlock provider(
      config, value("--provider", "Provider, such as anthropic, openai, openrouter or ollama",
                    !asks            ? ""
                    : usable.empty() ? "anthropic"
                                     : usable[0]));
  if (name.empty() || provider.name().empty())
    return UsageError("a profile needs --name and --provider");
  const std::string url =
      provider.exists() ? args.Text("--base-url") : value("--base-url", "Its address", "");
  if (!provider.exists() && url.empty())
    return UsageError(absl::StrCat(
        "`", provider.name(), "` is not a built-in provider; give its address with --base-url"));
  if (!url.empty() && !RE2::PartialMatch(url, "(?i)^https?://."))
    return UsageError("the address must begin with http:// or https://");
  const std::string usual = DefaultModel(config);
  const std::string model = value(
      "--model", "Model", ProviderOf(config, usual).value_or("") == provider.name() ? usual : "");
  if (model.empty()) return UsageError("a profile needs --model");
  const std::string variable =
      value("--api-key-env", "Variable that holds the key", FirstVariable(provider));
  // What is no name may be the key itself, and is neither stored nor shown.
  if (!RE2::FullMatch(variable, R"(([A-Za-z_]\w*)?)"))
    return UsageError(
        "--api-key-env takes the name of a variable; `snodo code login` stores a key");

  std::vector<Assignment> assignments = {{{"agent"}, "active", name},
                                         {{"profiles", name}, "provider", provider.name()},
                                         {{"profiles", name}, "model", model}};
  if (!url.empty()) assignments.push_back({{"providers", provider.name()}, "base_url", url});
  if (variable != FirstVariable(provider))
    assignments.push_back({{"providers", provider.name()}, "env_key", variable});
  ABSL_RETURN_IF_ERROR(ChangeUserSettings(assignments));
  const bool lacks_key = !variable.empty() && GetEnv(variable).empty() && !provider.IsUsable();
  return args.Show(
      {{"profile", name},
       {"provider", provider.name()},
       {"model", model},
       {"path", UserSettingsPath().native()}},
      absl::StrCat("The profile `", name, "` is in ", UserSettingsPath().native(),
                   ", and is active.",
                   lacks_key ? "\nSet its key's variable, or run `snodo code login`." : ""));
}

Json ProfileJson(const std::string& name, const Profile& profile, bool active) {
  return {{"name", name},
          {"active", active},
          {"provider", TextOrNull(profile.provider)},
          {"model", TextOrNull(profile.model)},
          {"weak_model", TextOrNull(profile.weak_model)},
          {"think_model", TextOrNull(profile.think_model)},
          {"embed_model", TextOrNull(profile.embed_model)}};
}

Outcome ListProfiles(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Settings settings, LoadSettings());
  std::vector<std::vector<std::string>> rows = {{"", "PROFILE", "PROVIDER", "MODEL"}};
  Json profiles = Json::array();
  for (const auto& [name, profile] : settings.profiles) {
    const bool active = name == ActiveProfile(settings, "");
    rows.push_back({active ? "*" : "", name, profile.provider, profile.model});
    profiles.push_back(ProfileJson(name, profile, active));
  }
  return args.Show({{"profiles", profiles}},
                   Table(rows, "There is no profile; `snodo code init` makes one."));
}

Outcome Use(const Args& args) {
  const std::string name = args.Text("PROFILE");
  ABSL_ASSIGN_OR_RETURN(const Settings own, Settings::Load("", ""));
  if (!own.profiles.contains(name)) {
    ABSL_ASSIGN_OR_RETURN(const Settings here, LoadSettings());
    if (!here.profiles.contains(name)) return NoSuchProfile(here, name);
    // Every other project would then name a profile that it lacks.
    return FailedPrecondition(
        "`", name,
        "` is this repository's own profile; choose it with --profile, SNO_PROFILE, or "
        "`[agent] active` in ",
        here.files.back().native());
  }
  ABSL_RETURN_IF_ERROR(ChangeUserSettings({{{"agent"}, "active", name}}));
  ABSL_ASSIGN_OR_RETURN(const Settings now, LoadSettings());
  if (const std::string here = ActiveProfile(now, ""); here != name)
    PrintWarning(
        FailedPrecondition("here, SNO_PROFILE or the repository's file chooses `", here, "`"));
  return args.Show({{"profile", name}}, absl::StrCat("The active profile is `", name, "`."));
}

Outcome Current(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const Setup setup, LoadSetup(args));
  const Models& models = setup.models;
  return args.Show({{"profile", TextOrNull(models.profile)}, {"model", models.main}},
                   models.profile.empty() ? "No profile is active; the model is " + models.main
                                          : models.profile);
}

// The provider that was named, or else the current model's. No untrusted file says whose a key is.
absl::StatusOr<std::string> ProviderNamed(const Args& args) {
  if (!args.Has("PROVIDER")) {
    ABSL_ASSIGN_OR_RETURN(const Settings trusted, LoadSettings(Untrusted::kIgnored));
    ABSL_ASSIGN_OR_RETURN(const Models models, Models::Choose(trusted, ModelFlagsOf(args)));
    return ProviderOf(models.config, models.main);
  }
  ABSL_ASSIGN_OR_RETURN(const Settings settings, LoadSettings());
  ABSL_ASSIGN_OR_RETURN(const Config config, OverlaidConfig(settings));
  const ProviderBlock provider(config, args.Text("PROVIDER"));
  if (provider.exists()) return provider.name();
  // It is not repeated, since it may be the key.
  return NotFound("there is no such provider; `snodo code init` adds one");
}

Outcome Login(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const std::string provider, ProviderNamed(args));
  std::string key;
  if (HasTerminal()) {
    const Interruptible interruptible;
    const HiddenTyping hidden;
    key = AskText(absl::StrCat("The key for ", provider, ", which is not shown"));
    PrintError("");
  } else {
    ABSL_ASSIGN_OR_RETURN(key, ValueOrInput("-"));
  }
  if (key.empty()) return InvalidArgument("no key was given");
  ABSL_RETURN_IF_ERROR(
      Config::Change(SnodoConfigPath(), absl::StrCat("providers.", provider, ".api_key"), key));
  return args.Show({{"provider", provider}}, absl::StrCat("The key for ", provider, " is in ",
                                                          SnodoConfigPath().native(), "."));
}

Outcome Logout(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const std::string provider, ProviderNamed(args));
  ABSL_ASSIGN_OR_RETURN(const Config own, Config::Load(SnodoConfigPath()));
  const std::string setting = absl::StrCat("providers.", provider, ".api_key");
  const bool stored = own.Has(setting);
  if (stored) ABSL_RETURN_IF_ERROR(Config::Change(SnodoConfigPath(), setting, std::nullopt));
  return args.Show(
      {{"provider", provider}, {"removed", stored}},
      absl::StrCat(stored ? "Removed the key for " : "No key is stored for ", provider, "."));
}

}  // namespace

Command InitCommand() {
  return {"init",
          "Make a profile, and make it the active one",
          {{"--headless", kFlag, "Ask nothing"},
           {"--name", kText, "The profile's name; `default` by default"},
           {"--provider", kText, "A built-in provider, or a name for your own"},
           {"--model,-m", kText, "The model, as the provider knows it"},
           {"--api-key-env", kText, "The variable that holds the key"},
           {"--base-url", kText, "The provider's address"}},
          Init};
}

Command ListCommand() { return {"list", "List the profiles", {}, ListProfiles}; }

Command UseCommand() {
  return {"use", "Make a profile the active one", {{"PROFILE", kRequiredArgument}}, Use};
}

Command CurrentCommand() { return {"current", "Print the active profile", {}, Current}; }

Command LoginCommand() {
  return {"login",
          "Store a provider's key, which is read from the terminal or standard input",
          {{"PROVIDER", kArgument, "By default the current model's"}},
          Login};
}

Command LogoutCommand() {
  return {"logout",
          "Remove a provider's stored key",
          {{"PROVIDER", kArgument, "By default the current model's"}},
          Logout};
}

}  // namespace snodo::code
