#include "cli/mcp/tool.h"

#include "common/base/text.h"
#include "common/config/config.h"

namespace snodo::mcp {
namespace {

bool IsText(const Json& value) {
  return value.is_string() && !absl::StrContains(value.get_ref<const std::string&>(), '\0');
}

// Models mix up `7` and `"7"`, so either does for the other.
absl::StatusOr<Json> CheckValue(const Parameter& parameter, Json value) {
  const auto refuse = [&](std::string_view wanted) {
    return InvalidArgument("`", parameter.name, "` must be ", wanted);
  };
  if (value.is_number_integer()) value = value.dump();
  switch (parameter.type) {
    case kNumber:
      if (int number = 0;
          IsText(value) && absl::SimpleAtoi(value.get<std::string>(), &number) && number >= 0)
        return number;
      return refuse("a whole number, 0 or more");
    case kFlag:
      if (!value.is_boolean()) return refuse("true or false");
      return value;
    case kList:
      if (!value.is_array() || !std::ranges::all_of(value, IsText))
        return refuse("a list of texts");
      return value;
    case kText:
      break;
  }
  if (!IsText(value)) return refuse("text, with no NUL");
  if (parameter.required && !parameter.may_be_blank && CleanText(value.get<std::string>()).empty())
    return refuse("more than blank");
  if (parameter.choices.empty()) return value;
  std::string word = absl::AsciiStrToLower(value.get<std::string>());
  if (!std::ranges::contains(parameter.choices, word))
    return refuse("one of " + absl::StrJoin(parameter.choices, ", "));
  return word;
}

}  // namespace

Parameter Parameter::As(std::string command_option) && {
  option = std::move(command_option);
  return std::move(*this);
}

Parameter Parameter::OneOf(std::vector<std::string> values) && {
  choices = std::move(values);
  return std::move(*this);
}

Parameter Parameter::MayBeBlank() && {
  may_be_blank = true;
  return std::move(*this);
}

Parameter Required(std::string name, Parameter::Type type, std::string help) {
  return {std::move(name), type, std::move(help), /*required=*/true};
}

Parameter Optional(std::string name, Parameter::Type type, std::string help) {
  return {std::move(name), type, std::move(help)};
}

Json Tool::InputSchema() const {
  constexpr std::array kTypeNames = {"string", "integer", "boolean", "array"};
  Json schema = {
      {"type", "object"}, {"properties", Json::object()}, {"additionalProperties", false}};
  for (const Parameter& parameter : parameters) {
    Json property = {{"type", kTypeNames[static_cast<size_t>(parameter.type)]},
                     {"description", parameter.help}};
    if (parameter.type == kList) property["items"] = {{"type", "string"}};
    if (!parameter.choices.empty()) property["enum"] = parameter.choices;
    schema["properties"][parameter.name] = std::move(property);
    if (parameter.required) schema["required"].push_back(parameter.name);
  }
  return schema;
}

absl::StatusOr<Json> Tool::CheckArguments(const Json& given) const {
  if (!given.is_object() && !given.is_null())
    return InvalidArgument("the arguments must be an object");
  std::vector<std::string> names;
  names.reserve(parameters.size());
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  for (const auto& [key, value] : given.items()) {
    if (!std::ranges::contains(names, key))
      return InvalidArgument(name, " takes no `", FirstLine(key, 60), "`; it takes ",
                             names.empty() ? "nothing" : absl::StrJoin(names, ", "));
  }
  Json checked = Json::object();
  for (const Parameter& parameter : parameters) {
    const Json& value = Member(given, parameter.name);
    const bool blank = value.is_string() && value.get_ref<const std::string&>().empty();
    if (!value.is_null() && (parameter.required || !blank)) {
      ABSL_ASSIGN_OR_RETURN(checked[parameter.name], CheckValue(parameter, value));
    } else if (parameter.required) {
      return InvalidArgument(name, " needs `", parameter.name, "`: ", parameter.help);
    }
  }
  return checked;
}

int ToolCall::Number(const std::string& name, int fallback) const {
  return static_cast<int>(IntMember(arguments, name, fallback));
}

std::vector<std::string> ToolCall::List(const std::string& name) const {
  return arguments.value(name, std::vector<std::string>());
}

absl::StatusOr<Path> ToolCall::Resolve(const std::string& path) const {
  const Path& root = open.project.root;
  // With `..` left in, a folder that does not exist would hide the links after it.
  const Path spelled = (root / path / "x").lexically_normal().parent_path();
  std::error_code error;
  const Path whole = std::filesystem::weakly_canonical(spelled, error);
  if (error) return InvalidArgument(PrintablePath(path), " cannot be followed: ", error.message());
  if (!IsWithin(whole, root))
    return InvalidArgument(PrintablePath(path), " is outside the project");
  if (const Path home = SnodoHome(); IsWithin(whole, home) && IsWithin(home, root))
    return InvalidArgument(PrintablePath(path), " is in SNODO_HOME, which holds keys");
  Path relative = whole.lexically_relative(root);
  for (const Path& part : relative) {
    if (absl::EqualsIgnoreCase(part.native(), ".git"))
      return InvalidArgument(PrintablePath(path), " is git's own, and no tool reaches it");
  }
  return relative;
}

// An error speaks of options by the names that the agent knows.
ToolResult ToolCall::Run(std::string_view command, Values values) const {
  Values names_of_options;
  for (const Parameter& parameter : tool.parameters) {
    if (parameter.option.starts_with("--"))
      names_of_options[parameter.option] = "`" + parameter.name + "`";
    const Json& value = Member(arguments, parameter.name);
    if (parameter.option.empty() || value.empty() || value == false) continue;
    values[parameter.option] = value.is_array()    ? absl::StrJoin(List(parameter.name), ",")
                               : value.is_string() ? Text(parameter.name)
                                                   : value.dump();
  }
  ToolResult result = CallCommand(served.commands(), command, std::move(values));
  if (result.ok()) return result;
  return absl::Status(result.status().code(),
                      absl::StrReplaceAll(result.status().message(), names_of_options));
}

ToolResult ToolCall::RunInMode(std::string_view command, Values values) const {
  values["--mode"] = rules.mode().id();
  if (!open.client.team()) values["--protocol"] = served.protocol_path();
  return Run(command, std::move(values));
}

std::function<ToolResult(const ToolCall&)> Runs(std::string command) {
  return [command = std::move(command)](const ToolCall& call) { return call.Run(command); };
}

}  // namespace snodo::mcp
