#include <sstream>

#include "cli/install/config_format.h"
#include "common/base/status.h"
#include "common/base/toml_library.h"

namespace snodo {
namespace {

absl::StatusOr<toml::table> Parse(std::string_view text) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    return InvalidArgument("not valid TOML at line ", error.source().begin.line, ": ",
                           error.description());
  }
}

absl::StatusOr<Json> ReadToml(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(const toml::table table, Parse(text));
  std::ostringstream json;
  json << toml::json_formatter(table);
  return ParseJson(json.str());
}

// The lines, from 1, that say anything of `node`. A table's own are only those of its header.
void AddLines(const toml::node& node, std::set<size_t>& lines) {
  for (size_t line = node.source().begin.line; line <= node.source().end.line; ++line)
    lines.insert(line);
  if (const toml::table* table = node.as_table()) {
    for (const auto& [key, value] : *table) AddLines(value, lines);
  } else if (const toml::array* array = node.as_array()) {
    for (const toml::node& item : *array) AddLines(item, lines);
  }
}

std::string Key(const std::string& name) {
  static const RE2 kBare(R"([\w-]+)");
  return RE2::FullMatch(name, kBare) ? name : Json(name).dump();
}

// TOML reads JSON's strings, numbers and truth values as its own.
std::string Value(const Json& value) {
  if (value.is_primitive()) return value.dump();
  std::vector<std::string> parts;
  for (const auto& [key, item] : value.items())
    parts.push_back(value.is_array() ? Value(item) : Key(key) + " = " + Value(item));
  return value.is_array() ? "[" + absl::StrJoin(parts, ", ") + "]"
                          : "{ " + absl::StrJoin(parts, ", ") + " }";
}

absl::StatusOr<std::string> EditToml(std::string_view text, const std::string& section,
                                     const std::string& name, const Json& entry) {
  ABSL_ASSIGN_OR_RETURN(const toml::table root, Parse(text));
  std::set<size_t> dropped;
  if (const toml::node* earlier = root[section][name].node()) AddLines(*earlier, dropped);
  const std::string_view mark = text.starts_with("\xEF\xBB\xBF") ? text.substr(0, 3) : "";
  text.remove_prefix(mark.size());

  std::string edited;
  size_t last_line = 0;
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    if (!dropped.contains(number)) {
      last_line = edited.size();
      edited += line;
    } else if (line.starts_with('[') &&
               absl::StripAsciiWhitespace(std::string_view(edited).substr(last_line)).empty()) {
      // The blank line that set the table apart goes with it.
      edited.resize(last_line);
    }
  }
  if (entry.is_null()) return absl::StrCat(mark, edited);

  const std::string_view line_end = LineEndOf(edited);
  if (!edited.empty()) absl::StrAppend(&edited, edited.ends_with('\n') ? "" : line_end, line_end);
  absl::StrAppend(&edited, "[", section, ".", Key(name), "]", line_end);
  for (const auto& [key, value] : entry.items())
    absl::StrAppend(&edited, Key(key), " = ", Value(value), line_end);
  return absl::StrCat(mark, edited);
}

}  // namespace

const ConfigFormat kTomlFormat = {ReadToml, EditToml};

}  // namespace snodo
