#include "worker/agent/tool.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <absl/time/clock.h>

#include <deque>
#include <future>

#include "common/base/text.h"
#include "worker/workspace/workspace.h"

namespace snodo {
namespace {

constexpr size_t kCallsAtOnce = 8;

// A type that is not one plain word, as another maker's schema may have, is left to its tool.
bool HasType(const Json& value, std::string_view type) {
  if (type == "string") return value.is_string();
  if (type == "integer") return value.is_number_integer();
  if (type == "number") return value.is_number();
  if (type == "boolean") return value.is_boolean();
  if (type == "array") return value.is_array();
  return type != "object" || value.is_object();
}

struct FinishedCall {
  const ToolCall& call;
  absl::Time start;
  absl::StatusOr<ToolResult> result;
  absl::Time end;
};

}  // namespace

ToolSpec MakeToolSpec(std::string name, std::string description,
                      const std::vector<Parameter>& parameters) {
  Json schema = {{"type", "object"}, {"properties", Json::object()}, {"required", Json::array()}};
  for (const Parameter& parameter : parameters) {
    schema["properties"][parameter.name] = {{"type", parameter.type},
                                            {"description", parameter.description}};
    if (parameter.required) schema["required"].push_back(parameter.name);
  }
  return {std::move(name), std::move(description), std::move(schema)};
}

bool IsModelsMistake(const absl::Status& error) {
  return absl::IsInvalidArgument(error) || absl::IsNotFound(error) ||
         absl::IsFailedPrecondition(error) || absl::IsOutOfRange(error) ||
         absl::IsPermissionDenied(error);
}

absl::StatusOr<Json> CheckArguments(const ToolSpec& spec, const ToolCall& call) {
  absl::StatusOr<Json> arguments = ParseJson(call.arguments);
  if (!arguments.ok()) return InvalidArgument("the arguments are ", arguments.status().message());
  if (!arguments->is_object()) return InvalidArgument("the arguments must be a JSON object");
  for (const auto& [name, schema] : Member(spec.parameters, "properties").items()) {
    const Json& value = Member(*arguments, name);
    const bool needed =
        !value.is_null() || std::ranges::contains(Member(spec.parameters, "required"), Json(name));
    if (needed && !HasType(value, TextMember(schema, "type"))) {
      return InvalidArgument("`", name, "` must be given, of type ", TextMember(schema, "type"));
    }
  }
  return arguments;
}

const Tool* FindTool(const std::vector<Tool>& tools, std::string_view name) {
  const auto found =
      std::ranges::find_if(tools, [&](const Tool& tool) { return tool.spec.name == name; });
  return found == tools.end() ? nullptr : &*found;
}

absl::StatusOr<ToolResult> RunTool(const std::vector<Tool>& tools, const ToolCall& call) {
  absl::StatusOr<std::string> text = [&]() -> absl::StatusOr<std::string> {
    const Tool* tool = FindTool(tools, call.name);
    if (tool == nullptr)
      return InvalidArgument("there is no tool called ", PrintablePath(call.name),
                             "; use those that you were offered");
    ABSL_ASSIGN_OR_RETURN(const Json arguments, CheckArguments(tool->spec, call));
    return tool->run(arguments);
  }();
  if (text.ok()) return ToolResult{call.id, *std::move(text)};
  if (!IsModelsMistake(text.status())) return text.status();
  return ToolResult{call.id, ToUtf8(text.status().message()), /*is_error=*/true};
}

absl::Status RunTools(const std::vector<Tool>& tools, const std::vector<ToolCall>& calls,
                      const CallWatcher& watcher) {
  std::deque<std::future<FinishedCall>> running;
  const auto collect = [&](size_t leaving) -> absl::Status {
    for (; running.size() > leaving; running.pop_front()) {
      const FinishedCall done = running.front().get();
      ABSL_RETURN_IF_ERROR(done.result.status());
      ABSL_RETURN_IF_ERROR(watcher.after(done.call, *done.result, done.start, done.end));
    }
    return absl::OkStatus();
  };
  for (const ToolCall& call : calls) {
    const Tool* tool = FindTool(tools, call.name);
    const bool together = tool != nullptr && tool->independent && calls.size() > 1;
    ABSL_RETURN_IF_ERROR(collect(together ? kCallsAtOnce - 1 : 0));
    if (absl::Status stop = watcher.before(call); !stop.ok()) {
      ABSL_RETURN_IF_ERROR(collect(0));
      return stop;
    }
    running.push_back(std::async(together ? std::launch::async : std::launch::deferred, [&] {
      return FinishedCall{call, absl::Now(), RunTool(tools, call), absl::Now()};
    }));
    if (!together) ABSL_RETURN_IF_ERROR(collect(0));
  }
  return collect(0);
}

std::string CallSignature(const ToolCall& call) {
  const absl::StatusOr<Json> arguments = ParseJson(call.arguments);
  return absl::StrCat(call.name, " ",
                      arguments.ok() ? nlohmann::json(*arguments).dump() : call.arguments);
}

std::string DescribeCall(const ToolCall& call) {
  const Json arguments = ParseJson(call.arguments).value_or(Json());
  for (const char* name : {"command", "pattern", "path", "directory", "query", "name", "glob"}) {
    if (const std::string value = TextMember(arguments, name); !value.empty())
      return absl::StrCat(call.name, " ", value);
  }
  return call.name;
}

absl::StatusOr<std::string> RepositoryPath(std::string_view path) {
  absl::Status outside = InvalidArgument(
      PrintablePath(path), " is not a path inside the repository; give one relative to its root");
  if (IsWithin(path, kSandboxWorkspace)) {
    absl::ConsumePrefix(&path, kSandboxWorkspace);
  } else if (path.starts_with('/') || absl::StrContains(path, '\0')) {
    return outside;
  }
  std::vector<std::string_view> parts;
  for (const std::string_view part : absl::StrSplit(path, '/', absl::SkipEmpty())) {
    if (part == ".." && !parts.empty()) {
      parts.pop_back();
    } else if (part != ".") {
      if (IsReservedName(part)) return outside;
      parts.push_back(part);
    }
  }
  return absl::StrJoin(parts, "/");
}

}  // namespace snodo
