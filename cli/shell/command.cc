#include "cli/shell/command.h"

#include <absl/strings/ascii.h>
#include <absl/strings/cord.h>
#include <absl/strings/numbers.h>

#include <CLI/CLI.hpp>

#include "cli/shell/terminal.h"
#include "common/base/text.h"

namespace snodo {
namespace {

using Kind = Option::Kind;

constexpr std::string_view kUsagePayload = "snodo.usage";
// No word of a command line can hold it.
constexpr std::string_view kBetweenItems("\0", 1);
constexpr int kUsageCode = 2;

void AddOption(const Option& option, CLI::App& app) {
  if (option.kind == Kind::kFlag) {
    app.add_flag(option.names)->description(option.help);
    return;
  }
  CLI::Option* added = app.add_option(option.names)
                           ->description(option.help)
                           ->required(option.kind == Kind::kRequiredArgument);
  if (option.kind == Kind::kText) added->type_name("TEXT");
  if (option.kind == Kind::kList)
    added->type_name("TEXT")->take_all()->allow_extra_args(!option.names.starts_with('-'));
  if (option.kind == Kind::kNumber) {
    added->type_name("N")->check([](const std::string& text) {
      int number = 0;
      return absl::SimpleAtoi(text, &number) && number >= 0 ? ""
                                                            : "must be a whole number, 0 or more";
    });
  }
  if (!option.choices.empty()) added->transform(CLI::IsMember(option.choices, CLI::ignore_case));
}

std::string KeyOf(const Option& option) { return option.names.substr(0, option.names.find(',')); }

std::vector<Option> OptionsOf(const Command& command) {
  std::vector<Option> options = command.options;
  options.push_back({"--json", Kind::kFlag, "Print one JSON object"});
  options.push_back({"--verbose,-v", Kind::kFlag, "Show the time of each line of progress"});
  return options;
}

void Declare(const Command& command, CLI::App& app) {
  for (const Option& option : OptionsOf(command)) AddOption(option, app);
  app.require_subcommand(0, 1);
  for (const Command& sub : command.subcommands) {
    Declare(sub,
            *app.add_subcommand(sub.name, sub.help)->group(sub.help.empty() ? "" : "Commands"));
  }
}

// The command that was named, as far as the line could be read.
struct Selection {
  const Command* command;
  const CLI::App* app;
  std::string words = "snodo";
  std::string schema;
  std::map<std::string, std::string> values;
};

Selection Select(const Command& root, const CLI::App& app) {
  Selection chosen{&root, &app};
  while (true) {
    for (const Option& option : OptionsOf(*chosen.command)) {
      const CLI::Option* parsed = chosen.app->get_option(KeyOf(option));
      if (parsed->count() == 0) continue;
      chosen.values[KeyOf(option)] = option.kind == Kind::kList
                                         ? absl::StrJoin(parsed->results(), kBetweenItems)
                                         : parsed->results().back();
    }
    if (chosen.app->get_subcommands().empty()) break;
    chosen.app = chosen.app->get_subcommands().front();
    chosen.command =
        &*std::ranges::find(chosen.command->subcommands, chosen.app->get_name(), &Command::name);
    chosen.words += " " + chosen.command->name;
    chosen.schema += (chosen.schema.empty() ? "" : ".") + chosen.command->name;
  }
  if (!chosen.command->schema.empty()) chosen.schema = chosen.command->schema;
  return chosen;
}

int Fail(const Args& args, std::string_view message, int exit_code) {
  PrintError(absl::StrCat("Error: ", message));
  return args.Show({{"error", message}}, "", exit_code);
}

std::string Suggestion(const Selection& chosen) {
  std::vector<std::string> names;
  names.reserve(chosen.command->subcommands.size());
  for (const Command& sub : chosen.command->subcommands) names.push_back(sub.name);
  const std::vector<std::string> extras = chosen.app->remaining();
  const std::string likely = extras.empty() ? "" : NearMiss(extras.front(), names);
  return likely.empty() ? absl::StrCat("See `", chosen.words, " --help`.")
                        : absl::StrCat("Did you mean `", chosen.words, " ", likely, "`?");
}

}  // namespace

std::string Args::Text(const std::string& name, const std::string& fallback) const {
  const auto found = values_.find(name);
  return found == values_.end() ? fallback : found->second;
}

std::vector<std::string> Args::List(const std::string& name) const {
  return absl::StrSplit(Text(name), kBetweenItems, absl::SkipEmpty());
}

int Args::Number(const std::string& name, int fallback) const {
  int number = 0;
  return absl::SimpleAtoi(Text(name), &number) ? number : fallback;
}

int Args::Show(const Json& fields, const std::string& text, int exit_code) const {
  if (json()) {
    Json object = {{"schema", absl::StrCat("snodo.", schema_.empty() ? "cli" : schema_,
                                           schema_.ends_with(".v2") ? "" : ".v1")},
                   {"ok", exit_code == 0}};
    object.update(fields);
    if (shown_ != nullptr) {
      *shown_ = std::move(object);
    } else {
      Print(DumpJson(object, 2));
    }
  } else if (!text.empty()) {
    Print(text);
  }
  return exit_code;
}

absl::Status UsageError(std::string_view message) {
  absl::Status error = absl::InvalidArgumentError(message);
  error.SetPayload(kUsagePayload, absl::Cord());
  return error;
}

int RunCommandLine(const Command& root, int argc, const char* const* argv) {
  CLI::App app(root.help, root.name);
  Declare(root, app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    const Selection chosen = Select(root, app);
    return Fail(Args(chosen.values, chosen.schema),
                absl::StrCat(error.what(), "\n", Suggestion(chosen)), kUsageCode);
  }
  const Selection chosen = Select(root, app);
  const bool bare_group =
      !chosen.command->subcommands.empty() && chosen.values.empty() && !chosen.command->runs_alone;
  if (!chosen.command->run || bare_group) {
    Print(app.help());
    return 0;
  }
  const Args args(chosen.values, chosen.schema);
  for (const auto& [name, value] : chosen.values) {
    if (!IsUtf8(value) && name != "PATH" && name != "--file" && name != "--spec-file" &&
        name != "--protocol") {
      return Fail(args, name + " is not UTF-8 text", kUsageCode);
    }
  }
  const Outcome outcome = chosen.command->run(args);
  if (outcome.ok()) return *outcome;
  return Fail(
      args, outcome.status().message(),
      outcome.status().GetPayload(kUsagePayload) ? kUsageCode : chosen.command->failure_code);
}

absl::StatusOr<Json> CallCommand(const Command& root, std::string_view words,
                                 std::map<std::string, std::string> values) {
  const Command* command = &root;
  for (const std::string_view word : absl::StrSplit(words, ' ')) {
    const auto found = std::ranges::find(command->subcommands, word, &Command::name);
    CHECK(found != command->subcommands.end()) << words;
    command = &*found;
  }
  values["--json"];
  const std::string schema =
      command->schema.empty() ? absl::StrReplaceAll(words, {{" ", "."}}) : command->schema;
  Json shown;
  ABSL_RETURN_IF_ERROR(command->run(Args(std::move(values), schema, &shown)).status());
  return shown;
}

}  // namespace snodo
