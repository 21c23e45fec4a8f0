#include "cli/code/commands/setup.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include <iostream>

#include "cli/code/commands/commands.h"
#include "cli/code/screen/keyboard.h"
#include "cli/code/tree/own_path.h"
#include "cli/code/tree/worktree.h"
#include "cli/shell/warning.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace snodo::code {
namespace {

absl::Status ApplyLimits(const Args& args, Limits& limits) {
  limits.turns = args.Number("--max-turns", limits.turns);
  limits.tokens = args.Number("--max-tokens", limits.tokens);
  limits.seconds = args.Number("--max-seconds", limits.seconds);
  limits.tool_calls = args.Number("--max-tool-calls", limits.tool_calls);
  if (limits.turns == 0) return UsageError("--max-turns must be at least 1");
  if (args.Has("--max-cost") &&
      !(absl::SimpleAtod(absl::StripPrefix(args.Text("--max-cost"), "$"), &limits.cost) &&
        limits.cost >= 0))
    return UsageError("--max-cost takes an amount in US dollars, such as 2.50");
  return absl::OkStatus();
}

absl::StatusOr<Settings> LoadFor(const Place& place, Untrusted untrusted, bool offer_trust) {
  ABSL_ASSIGN_OR_RETURN(Settings settings, Settings::Load(place.root, place.folder(), untrusted));
  if (settings.untrusted && offer_trust && AskTrust(*settings.untrusted)) {
    ABSL_RETURN_IF_ERROR(Trust(*settings.untrusted));
    return LoadFor(place, untrusted, /*offer_trust=*/false);
  }
  for (const std::string& warning : settings.warnings) PrintError(warning, v1::SEVERITY_WARN);
  if (settings.untrusted) {
    PrintWarning(FailedPrecondition("[", absl::StrJoin(settings.untrusted->tables, "], ["), "] in ",
                                    settings.untrusted->path.native(),
                                    " left out until you run `snodo code trust`"));
  }
  return settings;
}

}  // namespace

std::vector<Option> WithModelOptions(std::vector<Option> own) {
  own.insert(own.end(), {{"--model,-m", kText, "The model, as MODEL or PROVIDER/MODEL"},
                         {"--profile", kText, "The profile to use"},
                         {"--base-url", kText, "The address of the model's provider"},
                         {"--api-key-env", kText, "The variable that holds the provider's key"}});
  return own;
}

std::vector<Option> WithRunOptions(std::vector<Option> own) {
  own = WithModelOptions(std::move(own));
  own.insert(own.end(),
             {{"--max-turns", kNumber, "Model replies for one prompt; 25 by default"},
              {"--max-tool-calls", kNumber, "Tool calls for one prompt"},
              {"--max-seconds", kNumber, "Wall time for one prompt"},
              {"--max-tokens", kNumber, "Tokens for the whole run"},
              {"--max-cost", kText, "US dollars for the whole run"},
              {"--allow-dirty", kFlag, "Start although there are changes that are not committed"},
              {"--quiet,-q", kFlag, "Leave out the status line and progress"}});
  return own;
}

ModelFlags ModelFlagsOf(const Args& args) {
  return {args.Text("--profile"), args.Text("--model"), args.Text("--base-url"),
          args.Text("--api-key-env")};
}

absl::StatusOr<Settings> LoadSettings(Untrusted untrusted) {
  ABSL_ASSIGN_OR_RETURN(const Place place, Place::Find());
  NarrowOwnPath(place);
  return LoadFor(place, untrusted, /*offer_trust=*/false);
}

absl::StatusOr<Setup> LoadSetup(const Args& args, bool offer_trust) {
  Setup setup;
  ABSL_ASSIGN_OR_RETURN(setup.place, Place::Find());
  NarrowOwnPath(setup.place);
  // These flags apply to whichever provider the profile names.
  const Untrusted untrusted = args.Has("--base-url") || args.Has("--api-key-env")
                                  ? Untrusted::kIgnored
                                  : Untrusted::kChoosesModels;
  ABSL_ASSIGN_OR_RETURN(setup.settings, LoadFor(setup.place, untrusted, offer_trust));
  ABSL_RETURN_IF_ERROR(ApplyLimits(args, setup.settings.limits));
  ABSL_ASSIGN_OR_RETURN(setup.models, Models::Choose(setup.settings, ModelFlagsOf(args)));
  return setup;
}

bool AskTrust(const UntrustedFile& file) {
  PrintError(
      absl::StrCat(file.path.native(), " holds:\n\n    ", Hang(CleanText(file.text), 4), "\n"));
  return Confirm(
      "It can send your keys to its own addresses, and start programs as you. Trust it?");
}

bool IsQuiet(const Args& args) { return args.Has("--quiet") || IsOn("SNO_QUIET"); }

absl::Status ConfirmAutonomous() {
  if (GetEnv("SNO_AUTONOMOUS_CONFIRMED") == "1") return absl::OkStatus();
  if (!HasTerminal())
    return FailedPrecondition(
        "`autonomous` needs a confirmation on a terminal, or SNO_AUTONOMOUS_CONFIRMED=1");
  const bool confirmed =
      Confirm("The agent will edit files and run commands without asking. Go on?");
  // Ctrl-C leaves these in error, and the question may be asked again.
  std::cin.clear();
  clearerr(stdin);
  return confirmed ? absl::OkStatus() : FailedPrecondition("`autonomous` was not confirmed");
}

absl::Status CheckCommitted(const Args& args, const Place& place, std::string_view because) {
  if (args.Has("--allow-dirty")) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> paths, UncommittedPaths(UserTree(place)));
  if (paths.empty()) return absl::OkStatus();
  return FailedPrecondition("you have changes that are not committed (", ListPaths(paths, 5),
                            "), and ", because, "; commit or stash them, or pass --allow-dirty");
}

}  // namespace snodo::code
