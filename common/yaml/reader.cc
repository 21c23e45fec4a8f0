#include "common/yaml/reader.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <climits>

#include "common/base/text.h"

namespace snodo {
namespace {

using Kind = YamlNode::Kind;

std::string Word(const YamlNode& node) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(node.text));
}

std::string Describe(const YamlNode& node) {
  if (node.kind == Kind::kList) return "a list";
  if (node.kind == Kind::kMap) return "a mapping";
  const std::string text = FirstLine(node.text, 60);
  return node.quoted ? absl::StrCat("the text \"", text, "\"") : absl::StrCat("`", text, "`");
}

}  // namespace

std::optional<bool> ParseYamlBool(std::string_view text) {
  const std::string word = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

MapReader::MapReader(YamlPtr node, std::string name, Findings& findings)
    : node_(node ? std::move(node) : std::make_shared<YamlNode>()),
      name_(std::move(name)),
      findings_(findings) {
  if (node_->kind == Kind::kScalar || node_->kind == Kind::kList) {
    findings_.Error(
        node_->position,
        absl::StrCat(name_, " must be a mapping of `key: value` lines, not ", Describe(*node_)));
  }
}

YamlPtr MapReader::Get(std::string_view key) {
  if (!std::ranges::contains(known_, key)) known_.emplace_back(key);
  const YamlEntry* entry = node_->Find(key);
  return entry != nullptr && entry->value->kind != Kind::kNull ? entry->value : nullptr;
}

Position MapReader::Where(std::string_view key) const {
  const YamlEntry* entry = node_->Find(key);
  return entry != nullptr ? entry->position : node_->position;
}

std::nullopt_t MapReader::Refuse(std::string_view key, std::string_view expected) {
  findings_.Error(Where(key),
                  absl::StrCat("`", key, "` must be ", expected, ", not ", Describe(*Get(key))));
  return std::nullopt;
}

std::optional<std::string> MapReader::Text(std::string_view key) {
  const YamlPtr value = Get(key);
  if (!value) return std::nullopt;
  if (value->kind != Kind::kScalar) return Refuse(key, "text");
  return value->text;
}

std::string MapReader::RequiredText(std::string_view key) {
  const std::optional<std::string> text = Text(key);
  std::string trimmed(absl::StripAsciiWhitespace(text.value_or("")));
  const bool already_refused = (Get(key) && !text) || node_->kind == Kind::kScalar;
  if (trimmed.empty() && !already_refused) {
    findings_.Error(Where(key), absl::StrCat(name_, " needs `", key, "`, which may not be blank"));
  }
  return trimmed;
}

std::optional<bool> MapReader::Bool(std::string_view key, bool strict) {
  const YamlPtr value = Get(key);
  if (!value) return std::nullopt;
  if (const std::optional<bool> truth = ParseYamlBool(value->text);
      truth && !(strict && value->quoted))
    return truth;
  return Refuse(key, "true or false");
}

std::optional<int> MapReader::Int(std::string_view key, int min, int max, bool strict) {
  const YamlPtr value = Get(key);
  if (!value) return std::nullopt;
  double number = 0;
  if ((strict && value->quoted) || !absl::SimpleAtod(value->text, &number) ||
      !(number >= min && number <= max) || number != static_cast<int>(number)) {
    return Refuse(key, max == INT_MAX ? absl::StrCat("a whole number of at least ", min)
                                      : absl::StrCat("a whole number from ", min, " to ", max));
  }
  return static_cast<int>(number);
}

std::optional<double> MapReader::Number(std::string_view key, double min, double max) {
  const YamlPtr value = Get(key);
  if (!value) return std::nullopt;
  double number = 0;
  if (absl::SimpleAtod(value->text, &number) && number >= min && number <= max) return number;
  return Refuse(key, absl::StrCat("a number from ", min, " to ", max));
}

std::optional<size_t> MapReader::Choice(std::string_view key,
                                        const std::vector<std::string>& words) {
  const YamlPtr value = Get(key);
  if (!value) return std::nullopt;
  const auto found = std::ranges::find(words, Word(*value));
  if (found == words.end()) return Refuse(key, "one of " + absl::StrJoin(words, ", "));
  return found - words.begin();
}

std::vector<YamlPtr> MapReader::List(std::string_view key) {
  const YamlPtr value = Get(key);
  if (!value) return {};
  if (value->kind != Kind::kList) Refuse(key, "a list, with `- ` before each entry");
  return value->items;
}

std::vector<std::string> MapReader::TextList(std::string_view key) {
  std::vector<std::string> texts;
  for (const YamlPtr& item : List(key)) {
    if (item->kind == Kind::kMap || item->kind == Kind::kList) {
      findings_.Error(item->position, absl::StrCat("each entry of `", key,
                                                   "` must be text; put this one in quotes"));
    } else if (Word(*item).empty()) {
      findings_.Error(item->position, absl::StrCat("`", key, "` has a blank entry; remove it"));
    } else {
      texts.emplace_back(absl::StripAsciiWhitespace(item->text));
    }
  }
  return texts;
}

MapReader MapReader::Map(std::string_view key) {
  return {Get(key), absl::StrCat("`", key, "`"), findings_};
}

void MapReader::ReportUnknownKeys(Unknown treatment) {
  for (const YamlEntry& entry : node_->entries) {
    if (std::ranges::contains(known_, entry.key)) continue;
    const std::string unknown = absl::StrCat("unknown key `", entry.key, "` in ", name_);
    if (const std::string likely = NearMiss(entry.key, known_); !likely.empty()) {
      findings_.Error(entry.position, absl::StrCat(unknown, "; did you mean `", likely, "`?"));
    } else if (treatment == Unknown::kError) {
      findings_.Error(entry.position,
                      absl::StrCat(unknown, "; its keys are ", absl::StrJoin(known_, ", ")));
    } else if (treatment == Unknown::kWarning) {
      findings_.Warn(entry.position, absl::StrCat(unknown, "; it has no effect"));
    }
  }
}

}  // namespace snodo
