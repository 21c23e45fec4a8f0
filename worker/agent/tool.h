// Tools that a model may call.
#pragma once

#include <absl/time/time.h>

#include <functional>
#include <string>
#include <vector>

#include "worker/llm/conversation.h"

namespace snodo {

struct Parameter {
  std::string name;
  // `string`, `integer` or `boolean`.
  std::string type;
  std::string description;
  bool required = true;
};

ToolSpec MakeToolSpec(std::string name, std::string description,
                      const std::vector<Parameter>& parameters);

struct Tool {
  ToolSpec spec;
  // Gets arguments that fit the schema. An error for which IsModelsMistake holds is shown to the
  // model; any other means that the tool is broken.
  std::function<absl::StatusOr<std::string>(const Json& arguments)> run;
  bool changes_files = false;
  // It changes nothing, and may run on any thread beside others of its kind.
  bool independent = false;
};

bool IsModelsMistake(const absl::Status& error);

// The call's arguments, if they are an object whose members have the types in `spec`.
absl::StatusOr<Json> CheckArguments(const ToolSpec& spec, const ToolCall& call);

// Null if there is none.
const Tool* FindTool(const std::vector<Tool>& tools, std::string_view name);

// An unknown tool, or bad arguments, give a result that corrects the model.
absl::StatusOr<ToolResult> RunTool(const std::vector<Tool>& tools, const ToolCall& call);

// Both are called on the thread that asked, in the order of the calls. An error stops the rest.
struct CallWatcher {
  std::function<absl::Status(const ToolCall&)> before;
  // Given when the call began and ended.
  std::function<absl::Status(const ToolCall&, const ToolResult&, absl::Time, absl::Time)> after;
};

// Neighbouring calls to independent tools run together; any other call runs alone, in its turn.
absl::Status RunTools(const std::vector<Tool>& tools, const std::vector<ToolCall>& calls,
                      const CallWatcher& watcher);

// The same for calls that differ only in spacing or in the order of their arguments.
std::string CallSignature(const ToolCall& call);

// The tool's name and its main argument.
std::string DescribeCall(const ToolCall& call);

// Normalises a path from a model. Refuses one that leaves the repository or enters `.git`.
absl::StatusOr<std::string> RepositoryPath(std::string_view path);

}  // namespace snodo
