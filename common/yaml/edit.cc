#include "common/yaml/edit.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <re2/re2.h>

#include <span>

#include "common/base/json.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/yaml/yaml.h"

namespace snodo {
namespace {

using Kind = YamlNode::Kind;
using Keys = std::span<const std::string>;

std::string Key(const std::string& key) {
  const auto plain = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
  return !key.empty() && std::ranges::all_of(key, plain) ? key : YamlString(key);
}

// The value as YAML on one line.
std::string FlowYaml(const YamlNode& node) {
  std::vector<std::string> parts;
  parts.reserve(node.items.size() + node.entries.size());
  for (const YamlPtr& item : node.items) parts.push_back(FlowYaml(*item));
  for (const YamlEntry& entry : node.entries)
    parts.push_back(Key(entry.key) + ": " + FlowYaml(*entry.value));
  if (node.kind == Kind::kList) return absl::StrCat("[", absl::StrJoin(parts, ", "), "]");
  if (node.kind == Kind::kMap) return absl::StrCat("{", absl::StrJoin(parts, ", "), "}");
  if (node.kind == Kind::kNull) return "null";
  const bool quote = node.quoted || node.text.find_first_of(",[]{}:#?\n") != std::string::npos;
  return quote ? YamlString(node.text) : node.text;
}

size_t IndexIn(const YamlNode& list, const std::string& key) {
  size_t index = 0;
  return absl::SimpleAtoi(key, &index) ? std::min(index, list.items.size()) : list.items.size();
}

// `node` with the edit made. A null `value` removes the key.
YamlPtr Edited(const YamlPtr& node, Keys keys, const YamlPtr& value) {
  if (keys.empty()) return value;
  if (node && node->kind == Kind::kList && value) {
    YamlNode list = *node;
    const size_t index = IndexIn(list, keys[0]);
    if (index == list.items.size()) list.items.emplace_back();
    list.items[index] = Edited(list.items[index], keys.subspan(1), value);
    return std::make_shared<YamlNode>(std::move(list));
  }
  YamlNode map{.kind = Kind::kMap};
  if (node) map.entries = node->entries;
  auto entry = std::ranges::find(map.entries, keys[0], &YamlEntry::key);
  if (entry == map.entries.end()) entry = map.entries.insert(entry, {.key = keys[0]});
  entry->value = Edited(entry->value, keys.subspan(1), value);
  if (!entry->value) map.entries.erase(entry);
  return std::make_shared<YamlNode>(std::move(map));
}

void AppendBlock(const YamlEntry& entry, size_t indent, std::vector<std::string>& lines) {
  lines.push_back(absl::StrCat(std::string(indent, ' '), Key(entry.key), ":"));
  if (entry.value->entries.empty()) absl::StrAppend(&lines.back(), " ", FlowYaml(*entry.value));
  for (const YamlEntry& child : entry.value->entries) AppendBlock(child, indent + 2, lines);
}

// The index after the last line of the entry whose key is on line `first`, at `indent`.
size_t EntryEnd(const std::vector<std::string>& lines, size_t first, size_t indent) {
  size_t end = first + 1;
  for (size_t i = end; i < lines.size(); ++i) {
    const size_t start = lines[i].find_first_not_of(' ');
    if (start == std::string::npos || lines[i][start] == '#') continue;
    if (start < indent || (start == indent && lines[i].compare(start, 2, "- ") != 0)) break;
    end = i + 1;
  }
  return end;
}

// Adds `item` to the list, in block style, that `entry` holds.
void AppendItem(const YamlEntry& entry, const YamlNode& item, std::vector<std::string>& lines) {
  const size_t dash = lines[entry.value->position.line - 1].find_first_not_of(' ');
  std::vector<std::string> block;
  for (const YamlEntry& child : item.entries) AppendBlock(child, dash + 2, block);
  if (block.empty()) block.push_back(std::string(dash + 2, ' ') + FlowYaml(item));
  block[0][dash] = '-';
  const size_t end = EntryEnd(lines, entry.position.line - 1, entry.position.column - 1);
  lines.insert(lines.begin() + static_cast<ptrdiff_t>(end), block.begin(), block.end());
}

// Rewrites, in `lines`, the innermost entry of block style that leads to `keys`.
void Rewrite(const YamlNode& map, Keys keys, const YamlPtr& value,
             std::vector<std::string>& lines) {
  const YamlEntry* entry = map.Find(keys[0]);
  if (entry != nullptr && keys.size() > 1 && !entry->value->flow &&
      entry->value->entries.size() > (value ? 0 : 1)) {
    return Rewrite(*entry->value, keys.subspan(1), value, lines);
  }
  if (entry != nullptr && keys.size() > 1 && value && !entry->value->flow &&
      !entry->value->items.empty()) {
    const std::vector<YamlPtr>& items = entry->value->items;
    const size_t index = IndexIn(*entry->value, keys[1]);
    if (index == items.size())
      return AppendItem(*entry, *Edited(nullptr, keys.subspan(2), value), lines);
    if (keys.size() > 2 && !items[index]->flow)
      return Rewrite(*items[index], keys.subspan(2), value, lines);
  }
  size_t indent = 0;
  size_t first = lines.size();
  size_t end = lines.size();
  if (!map.entries.empty()) {
    const Position position = (entry != nullptr ? *entry : map.entries.back()).position;
    indent = position.column - 1;
    end = EntryEnd(lines, position.line - 1, indent);
    first = entry != nullptr ? position.line - 1 : end;
  }
  std::vector<std::string> block;
  const YamlPtr edited = Edited(entry != nullptr ? entry->value : nullptr, keys.subspan(1), value);
  if (edited) AppendBlock({.key = keys[0], .value = edited}, indent, block);
  // The key may follow a list's dash.
  if (edited && first < end) block[0].replace(0, indent, lines[first].substr(0, indent));
  const auto at = [&](size_t index) { return lines.begin() + static_cast<ptrdiff_t>(index); };
  lines.insert(lines.erase(at(first), at(end)), block.begin(), block.end());
}

// A file's lines, without their ends, and where each of them stops.
struct Lines {
  explicit Lines(std::string_view source) {
    for (std::string_view line : absl::StrSplit(source, '\n')) {
      absl::ConsumeSuffix(&line, "\r");
      text.emplace_back(line);
      stops.push_back(line.data() + line.size() - source.data());
    }
  }

  size_t Start(const Position& position) const {
    return stops[position.line - 1] - text[position.line - 1].size();
  }

  std::vector<std::string> text;
  std::vector<size_t> stops;
};

struct Insertion {
  size_t offset = 0;
  std::string text;
};

// The tree does not say where a value ends, so these are guesses, the likeliest first.
constexpr size_t kMaxGuesses = 50;

// Before each `bracket` from the line of `last`, which is the entry or item that `text` follows.
std::vector<Insertion> InFlow(std::string_view source, const Lines& lines, const Position& last,
                              char bracket, const std::string& text) {
  std::vector<Insertion> guesses;
  for (size_t at = source.find(bracket, lines.Start(last));
       at != std::string_view::npos && guesses.size() < kMaxGuesses;
       at = source.find(bracket, at + 1)) {
    for (const size_t offset : {source.find_last_not_of(" \t\r\n", at - 1) + 1, at})
      guesses.insert(guesses.end(), {{offset, ", " + text}, {offset, text}});
  }
  return guesses;
}

// After the last line of `entry`, or one of the next few, which a block scalar may own.
std::vector<Insertion> InBlock(std::string_view source, const Lines& lines, const YamlEntry& entry,
                               const std::vector<std::string>& added) {
  const std::string newline = absl::StrContains(source, "\r\n") ? "\r\n" : "\n";
  std::vector<Insertion> guesses;
  for (size_t end = EntryEnd(lines.text, entry.position.line - 1, entry.position.column - 1);
       end <= lines.stops.size() && guesses.size() < kMaxGuesses; ++end)
    guesses.push_back({lines.stops[end - 1], newline + absl::StrJoin(added, newline)});
  return guesses;
}

// Ways to add `items`, which are YAML, under `key` of `map`.
std::vector<Insertion> GuessInsertions(std::string_view source, const YamlNode& map,
                                       const std::string& key, std::vector<std::string> items) {
  const Lines lines(source);
  const YamlEntry* entry = map.Find(key);
  // Of the keys that a merge brings in, none stands after the map's own.
  const YamlEntry& last = *std::ranges::max_element(map.entries, {}, &YamlEntry::position);

  const std::string flow = absl::StrJoin(items, ", ");
  if (entry == nullptr && map.flow)
    return InFlow(source, lines, last.position, '}', absl::StrCat(Key(key), ": [", flow, "]"));
  if (entry != nullptr && entry->value->flow) {
    const YamlNode& list = *entry->value;
    const Position from = (list.items.empty() ? list : *list.items.back()).position;
    return InFlow(source, lines, from, ']', flow);
  }
  const size_t indent = (entry != nullptr ? *entry : last).position.column - 1;
  size_t dash = indent + 2;
  if (entry != nullptr && !entry->value->items.empty()) {
    const auto first = std::find_if(
        lines.text.begin() + entry->position.line, lines.text.end(),
        [](const std::string& line) { return absl::StripAsciiWhitespace(line).starts_with('-'); });
    if (first != lines.text.end()) dash = first->find('-');
  }
  for (std::string& item : items) item = absl::StrCat(std::string(dash, ' '), "- ", item);
  if (entry == nullptr) items.insert(items.begin(), std::string(indent, ' ') + Key(key) + ":");
  return InBlock(source, lines, entry != nullptr ? *entry : last, items);
}

// Null if there is none.
YamlPtr Child(const YamlNode& node, const std::string& key) {
  if (const YamlEntry* entry = node.Find(key)) return entry->value;
  const size_t index = IndexIn(node, key);
  return index < node.items.size() ? node.items[index] : nullptr;
}

absl::Status NeedsHands(const std::vector<std::string>& keys) {
  return FailedPrecondition("`", absl::StrJoin(keys, "."),
                            "` cannot be changed without disturbing the rest of the file (it may "
                            "use anchors, or not be UTF-8); edit the file by hand");
}

}  // namespace

std::string YamlString(std::string_view text) { return Json(ToUtf8(text)).dump(); }

absl::StatusOr<std::string> EditYaml(std::string_view source, const std::vector<std::string>& keys,
                                     const std::optional<std::string>& value) {
  Findings findings;
  const YamlPtr root = ParseYaml(source, findings);
  const YamlPtr parsed = value ? ParseYaml(*value, findings) : nullptr;
  if (findings.has_errors()) {
    const Finding first = findings.Sorted().front();
    return InvalidArgument("line ", first.position.line, ": ", first.message);
  }

  const std::string_view newline = absl::StrContains(source, "\r\n") ? "\r\n" : "\n";
  std::vector<std::string> lines =
      absl::StrSplit(absl::StrReplaceAll(source, {{"\r\n", "\n"}, {"\r", "\n"}}), '\n');
  if (lines.back().empty()) lines.pop_back();
  const YamlPtr expected = Edited(root, keys, parsed);
  if (root->flow) {
    lines.clear();
    for (const YamlEntry& entry : expected->entries) AppendBlock(entry, 0, lines);
  } else if (IsUtf8(source) && !absl::StrContains(source, '\0')) {
    Rewrite(*root, keys, parsed, lines);
  }
  std::string result = absl::StrCat(absl::StrJoin(lines, newline), newline);

  const YamlPtr actual = ParseYaml(result, findings);
  if (findings.has_errors() ||
      (actual->kind == Kind::kNull ? "{}" : FlowYaml(*actual)) != FlowYaml(*expected)) {
    return NeedsHands(keys);
  }
  return result;
}

absl::StatusOr<std::string> AppendToYamlList(std::string_view source,
                                             const std::vector<std::string>& keys,
                                             const std::vector<std::string>& texts) {
  Findings findings;
  const YamlPtr root = ParseYaml(source, findings);
  YamlPtr map = root;
  for (size_t i = 0; map && i + 1 < keys.size(); ++i) map = Child(*map, keys[i]);
  static const RE2 kNoPlainLines(R"(\x00|\r($|[^\n]))", RE2::Latin1);
  if (!map || map->entries.empty() || RE2::PartialMatch(source, kNoPlainLines))
    return NeedsHands(keys);

  YamlNode list{.kind = Kind::kList};
  if (const YamlPtr old = Child(*map, keys.back())) list.items = old->items;
  std::vector<std::string> items;
  for (const std::string& text : texts) {
    list.items.push_back(
        std::make_shared<YamlNode>(YamlNode{.kind = Kind::kScalar, .text = text, .quoted = true}));
    items.push_back(YamlString(text));
  }
  const std::string expected = FlowYaml(*Edited(root, keys, std::make_shared<YamlNode>(list)));
  for (const auto& [offset, text] : GuessInsertions(source, *map, keys.back(), items)) {
    std::string result = absl::StrCat(source.substr(0, offset), text, source.substr(offset));
    if (result.size() > limits::kYamlBytes)
      return OverLimit("the file would pass its limit of ", limits::kYamlBytes, " bytes");
    Findings faults;
    const YamlPtr actual = ParseYaml(result, faults);
    if (!faults.has_errors() && FlowYaml(*actual) == expected) return result;
  }
  return NeedsHands(keys);
}

}  // namespace snodo
