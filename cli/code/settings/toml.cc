#include "cli/code/settings/toml.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include "common/base/json.h"
#include "common/base/toml_library.h"

namespace snodo::code {
namespace {

// The parser recurses on each part of a dotted key, and puts no bound on them.
constexpr int kMostDotsInKey = 100;

bool NestsTooDeeply(std::string_view text) {
  if (std::ranges::count(text, '.') < kMostDotsInKey) return false;
  static const RE2 kLongKey(absl::StrCat(
      R"((?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){)", kMostDotsInKey, "}"));
  return RE2::PartialMatch(text, kLongKey);
}

Position PositionOf(const toml::source_region& region) {
  return {static_cast<int>(region.begin.line), static_cast<int>(region.begin.column)};
}

YamlPtr Convert(const toml::node& from) {
  YamlNode node{.kind = YamlNode::Kind::kScalar, .position = PositionOf(from.source())};
  if (const toml::table* table = from.as_table()) {
    node.kind = YamlNode::Kind::kMap;
    for (const auto& [key, value] : *table)
      node.entries.push_back({std::string(key.str()), PositionOf(key.source()), Convert(value)});
  } else if (const toml::array* array = from.as_array()) {
    node.kind = YamlNode::Kind::kList;
    for (const toml::node& item : *array) node.items.push_back(Convert(item));
  } else if (from.is_string()) {
    node.text = from.ref<std::string>();
    node.quoted = true;
  } else if (from.is_boolean()) {
    node.text = from.ref<bool>() ? "true" : "false";
  } else if (from.is_integer()) {
    node.text = absl::StrCat(from.ref<int64_t>());
  } else {
    node.text = from.is_floating_point() ? absl::StrCat(from.ref<double>()) : "a date";
  }
  return std::make_shared<const YamlNode>(std::move(node));
}

// A JSON string is a TOML one.
std::string Quoted(const std::string& text) { return Json(text).dump(); }

std::string KeyText(const std::string& key) {
  const auto bare = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
  return !key.empty() && std::ranges::all_of(key, bare) ? key : Quoted(key);
}

// Columns count characters.
size_t OffsetOf(std::string_view source, toml::source_position position) {
  size_t at = source.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  for (size_t line = 1; line < position.line; ++line) at = source.find('\n', at) + 1;
  for (size_t column = 1; column < position.column && at < source.size(); ++column) {
    ++at;
    while (at < source.size() && (source[at] & 0xC0) == 0x80) ++at;
  }
  return at;
}

void Place(std::string& source, const toml::table& table, const std::vector<std::string>& names,
           const std::string& key, const std::string& value) {
  if (const toml::node* old = table.get(key)) {
    const size_t begin = OffsetOf(source, old->source().begin);
    source.replace(begin, OffsetOf(source, old->source().end) - begin, Quoted(value));
    return;
  }
  const std::string_view ending = absl::StrContains(source, "\r\n") ? "\r\n" : "\n";
  if (!source.empty() && !source.ends_with('\n')) source += ending;
  const std::string line = absl::StrCat(KeyText(key), " = ", Quoted(value), ending);
  if (table.source().begin.line > 0) {
    toml::source_index last = table.source().begin.line;
    for (const auto& [name, other] : table) {
      if (other.is_value()) last = std::max(last, other.source().end.line);
    }
    source.insert(OffsetOf(source, {last + 1, 1}), line);
    return;
  }
  const std::string header = absl::StrJoin(
      names, ".", [](std::string* out, const std::string& name) { *out += KeyText(name); });
  absl::StrAppend(&source, source.empty() ? "" : ending, "[", header, "]", ending, line);
}

}  // namespace

YamlPtr ParseToml(std::string_view text, Findings& findings) {
  if (NestsTooDeeply(text)) {
    findings.Error({}, absl::StrCat("a key has more than ", kMostDotsInKey, " parts"));
    return nullptr;
  }
  try {
    return Convert(toml::parse(text));
  } catch (const toml::parse_error& error) {
    findings.Error(PositionOf(error.source()), std::string(error.description()));
    return nullptr;
  }
}

absl::StatusOr<std::string> SetToml(std::string source, const std::vector<std::string>& table,
                                    const std::string& key, const std::string& value) {
  absl::Status by_hand =
      FailedPrecondition("cannot set `", absl::StrJoin(table, "."), ".", key,
                         "` in the way that the file is written; set it by hand");
  try {
    toml::table expected = toml::parse(source);
    toml::table* inner = &expected;
    for (const std::string& name : table) {
      inner = inner->emplace<toml::table>(name).first->second.as_table();
      if (inner == nullptr) return by_hand;
    }
    Place(source, *inner, table, key, value);
    inner->insert_or_assign(key, value);
    if (toml::parse(source) != expected) return by_hand;
    return source;
  } catch (const toml::parse_error&) {
    return by_hand;
  }
}

}  // namespace snodo::code
