// How a tool declares itself, and what it is given when it is called. A new one also needs a row in
// common/protocol/tool_grants.cc.
//
//   {"queue_remove", "Take a plan out of its queue.", {Required("plan", kText, "The
//   plan").As("PLAN")},
//    Runs("queue remove")}
#pragma once

#include "cli/mcp/served_project.h"
#include "snodo/v1/tool_service.pb.h"

namespace snodo::mcp {

struct Parameter {
  // A `kNumber` is whole and not negative. A `kList` holds texts.
  enum class Type { kText, kNumber, kFlag, kList };

  // The option or argument under which ToolCall::Run passes it on.
  Parameter As(std::string command_option) &&;
  Parameter OneOf(std::vector<std::string> values) &&;
  Parameter MayBeBlank() &&;

  std::string name;
  Type type = Type::kText;
  std::string help;
  bool required = false;
  std::string option;
  std::vector<std::string> choices;
  // For a required text. An optional one that is empty counts as absent.
  bool may_be_blank = false;
};
using enum Parameter::Type;

Parameter Required(std::string name, Parameter::Type type, std::string help);
Parameter Optional(std::string name, Parameter::Type type, std::string help);

struct ToolCall;
// A string is sent as it is, and anything else as JSON. An object whose `ok` is false is an error.
using ToolResult = absl::StatusOr<Json>;

struct Tool {
  Json InputSchema() const;
  // `given` without its nulls, if it fits the parameters.
  absl::StatusOr<Json> CheckArguments(const Json& given) const;

  std::string name;
  std::string description;
  std::vector<Parameter> parameters;
  // What it prints is sent as progress, and a cancellation ends its watching as Ctrl-C would.
  std::function<ToolResult(const ToolCall&)> run;
};
using Tools = std::vector<Tool>;

// A call that the controller has admitted.
struct ToolCall {
  using Values = std::map<std::string, std::string>;

  bool Has(const std::string& name) const { return arguments.contains(name); }
  std::string Text(const std::string& name) const { return TextMember(arguments, name); }
  int Number(const std::string& name, int fallback) const;
  bool Flag(const std::string& name) const { return Member(arguments, name) == true; }
  std::vector<std::string> List(const std::string& name) const;

  // `path` from the project's root, with its links resolved; `.` for the root itself. Refuses one
  // that leads out of the project, or into `.git` or SNODO_HOME. It need not exist.
  absl::StatusOr<Path> Resolve(const std::string& path) const;

  ServedProject::Scope Served() const { return {open.file.protocol, rules.mode()}; }

  // The `--json` of a command, given `values` and the arguments that name an option.
  ToolResult Run(std::string_view command, Values values = {}) const;
  // The same, in the server's mode and under its protocol.
  ToolResult RunInMode(std::string_view command, Values values = {}) const;

  const Tool& tool;
  Json arguments;
  ServedProject& served;
  const GovernedProject& open;
  // Those of the server's mode.
  const v1::Rules& rules;
  v1::ToolScope scope;
  // That of `scope`; empty if there is none.
  v1::Task validation;
};

// For a tool that is one command.
std::function<ToolResult(const ToolCall&)> Runs(std::string command);

// The families, each in the file of its name.
Tools CouncilTools();
Tools FileTools();
Tools GitTools();
Tools JobTools();
Tools ModelTools();
Tools PlanTools();
Tools ProjectTools();
Tools QueueTools();
Tools RequestTools();
Tools TaskTools();

}  // namespace snodo::mcp
