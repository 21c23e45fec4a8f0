// How commands declare themselves. The parser, the help and shell completion all read these.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/json.h"

namespace snodo {

struct Option {
  // A `kList` option may be repeated, and such an argument takes all the words that are left.
  enum class Kind { kFlag, kText, kNumber, kArgument, kRequiredArgument, kList };

  // `--long,-s` for an option, `NAME` for an argument. Args finds it by the first of these.
  std::string names;
  Kind kind = Kind::kFlag;
  std::string help;
  // In any letter case.
  std::vector<std::string> choices;
};

class Args {
 public:
  // With `shown`, Show puts its object there instead of printing it.
  Args(std::map<std::string, std::string> values, std::string schema, Json* shown = nullptr)
      : values_(std::move(values)), schema_(std::move(schema)), shown_(shown) {}

  bool Has(const std::string& name) const { return values_.contains(name); }
  std::string Text(const std::string& name, const std::string& fallback = "") const;
  int Number(const std::string& name, int fallback) const;
  std::vector<std::string> List(const std::string& name) const;
  bool json() const { return Has("--json"); }

  // Prints the one object that `--json` asks for, or without that flag `text`. Returns `exit_code`.
  int Show(const Json& fields, const std::string& text, int exit_code = 0) const;

 private:
  std::map<std::string, std::string> values_;
  std::string schema_;
  Json* shown_;
};

// An exit code, or an error to print.
using Outcome = absl::StatusOr<int>;

struct Command {
  std::string name;
  // Empty hides it.
  std::string help;
  std::vector<Option> options;
  // Unset for a group.
  std::function<Outcome(const Args&)> run;
  std::vector<Command> subcommands;
  // The middle of `snodo.<schema>.v1`. By default the command's words, joined by dots.
  std::string schema;
  int failure_code = 1;
  // For a group: with no arguments it runs, rather than print its help.
  bool runs_alone = false;
};

// An error that ends the program with code 2.
absl::Status UsageError(std::string_view message);

// Parses the command line, runs the command, and returns the exit code. Every command gets
// `--json` and `--verbose`.
int RunCommandLine(const Command& root, int argc, const char* const* argv);

// Runs the command that `words` name, such as `queue move`, within this process, and returns the
// object that `--json` would print. `values` are by the names that Args finds them under.
absl::StatusOr<Json> CallCommand(const Command& root, std::string_view words,
                                 std::map<std::string, std::string> values);

}  // namespace snodo
