#include "common/audit/python_json.h"

#include <absl/strings/str_format.h>

#include <array>
#include <charconv>
#include <cmath>

#include "common/base/json.h"
#include "common/base/limits.h"

namespace snodo {
namespace {

void AppendString(const std::string& value, std::string& text) {
  // With no early exit, this is done many bytes at a time.
  unsigned char odd = 0;
  for (const char c : value)
    odd |= static_cast<unsigned char>(c < 0x20 || c == 0x7F || c == '"' || c == '\\');
  // The library's ASCII escapes are Python's.
  if (odd != 0) {
    text += DumpJson(value);
  } else {
    absl::StrAppend(&text, "\"", value, "\"");
  }
}

std::string SpellString(const std::string& value) {
  std::string text;
  AppendString(value, text);
  return text;
}

// A SAX handler, because a parsed tree would round integers wider than 64 bits.
class Speller {
 public:
  std::vector<SpelledMember> TakeMembers() { return std::move(result_); }

  bool null() { return Add("null"); }
  bool boolean(bool value) { return Add(value ? "true" : "false"); }
  bool number_integer(int64_t value) { return Add(absl::StrCat(value)); }
  bool number_unsigned(uint64_t value) { return Add(absl::StrCat(value)); }
  bool number_float(double value, const std::string& source) {
    return Add(source.find_first_of(".eE") == std::string::npos ? source : SpellFloat(value));
  }
  bool string(const std::string& value) { return Add(SpellString(value)); }
  bool binary(const Json::binary_t&) { return false; }

  bool start_object(size_t) { return Open(true); }
  bool key(std::string& name) {
    open_.back().members.push_back({.key = std::move(name)});
    return true;
  }
  bool end_object() {
    std::vector<SpelledMember> members = Close();
    // UTF-8 sorts by bytes as it does by code points.
    std::ranges::sort(members, {}, &SpelledMember::key);
    if (std::ranges::adjacent_find(members, {}, &SpelledMember::key) != members.end()) return false;
    if (!open_.empty()) return Add(SpellObject(members));
    result_ = std::move(members);
    return true;
  }

  bool start_array(size_t) { return !open_.empty() && Open(false); }
  bool end_array() {
    std::string text = "[";
    for (const SpelledMember& item : Close())
      absl::StrAppend(&text, text.size() > 1 ? ", " : "", item.value);
    return Add(text + "]");
  }

  bool parse_error(size_t, const std::string&, const Json::exception&) { return false; }

 private:
  struct Container {
    bool is_object;
    std::vector<SpelledMember> members;
  };

  bool Open(bool is_object) {
    open_.push_back({.is_object = is_object});
    return open_.size() <= limits::kNesting;
  }
  std::vector<SpelledMember> Close() {
    std::vector<SpelledMember> members = std::move(open_.back().members);
    open_.pop_back();
    return members;
  }
  bool Add(std::string value) {
    if (open_.empty()) return false;
    if (!open_.back().is_object) open_.back().members.emplace_back();
    open_.back().members.back().value = std::move(value);
    return true;
  }

  std::vector<Container> open_;
  std::vector<SpelledMember> result_;
};

}  // namespace

absl::StatusOr<std::vector<SpelledMember>> SpellMembers(std::string_view json) {
  Speller speller;
  // The parser takes a NUL for the end of its input.
  if (json.find('\0') != std::string_view::npos || !Json::sax_parse(json, &speller)) {
    return InvalidArgument("not one JSON object with distinct keys");
  }
  return speller.TakeMembers();
}

std::string SpellObject(const std::vector<SpelledMember>& members) {
  std::string text = "{";
  for (const SpelledMember& member : members) {
    absl::StrAppend(&text, text.size() > 1 ? ", " : "", SpellString(member.key), ": ",
                    member.value);
  }
  return text + "}";
}

std::string SpellFloat(double value) {
  const double size = std::abs(value);
  const bool plain = size == 0 || (size >= 1e-4 && size < 1e16);
  std::array<char, 40> digits;
  char* const end = std::to_chars(digits.begin(), digits.end(), value,
                                  plain ? std::chars_format::fixed : std::chars_format::scientific)
                        .ptr;
  std::string text(digits.data(), end);
  if (plain && text.find('.') == std::string::npos) text += ".0";
  return text;
}

void SpellJson(const Json& value, std::string& text) {
  if (value.is_structured()) {
    text += value.is_object() ? '{' : '[';
    for (auto item = value.begin(); item != value.end(); ++item) {
      if (item != value.begin()) text += ", ";
      if (value.is_object()) {
        AppendString(item.key(), text);
        text += ": ";
      }
      SpellJson(*item, text);
    }
    text += value.is_object() ? '}' : ']';
  } else if (value.is_string()) {
    AppendString(value.get_ref<const std::string&>(), text);
  } else if (value.is_number_float() && std::isfinite(value.get<double>())) {
    text += SpellFloat(value.get<double>());
  } else {
    text += DumpJson(value);
  }
}

}  // namespace snodo
