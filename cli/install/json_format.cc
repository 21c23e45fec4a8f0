#include "cli/install/config_format.h"
#include "common/base/status.h"

namespace snodo {
namespace {

// Each is a part of the text.
using Tokens = std::vector<std::string_view>;

// Without white space and comments. Nothing if `text` holds what is no token.
std::optional<Tokens> Tokenize(std::string_view text) {
  static const RE2 kBlank(R"((?s)(?:\xEF\xBB\xBF|\s|//[^\n]*|/\*.*?\*/)*)", RE2::Latin1);
  static const RE2 kToken(R"re((?s)"(?:[^"\\]|\\.)*"|[][{}:,]|[\w.+-]+)re", RE2::Latin1);
  Tokens tokens;
  while (RE2::Consume(&text, kBlank) && !text.empty()) {
    const char* start = text.data();
    if (!RE2::Consume(&text, kToken)) return std::nullopt;
    tokens.emplace_back(start, text.data());
  }
  return tokens;
}

// `gap` is what stands between two tokens, or the start of that.
bool EndsInComment(std::string_view gap) { return Tokenize(absl::StrCat(gap, " 0")) == Tokens(); }

bool Opens(std::string_view token) { return token == "{" || token == "["; }
bool Closes(std::string_view token) { return token == "}" || token == "]"; }

absl::StatusOr<Json> ReadJson(std::string_view text) {
  const std::optional<Tokens> found = Tokenize(text);
  if (!found) return InvalidArgument("not valid JSON");
  const Tokens& tokens = *found;
  if (tokens.empty()) return Json::object();
  // Every token keeps its place, so that an error names the right byte.
  std::string plain(text.size(), ' ');
  for (size_t i = 0; i < tokens.size(); ++i) {
    const bool trailing = tokens[i] == "," && i > 0 && !Opens(tokens[i - 1]) &&
                          i + 1 < tokens.size() && Closes(tokens[i + 1]);
    if (!trailing) std::ranges::copy(tokens[i], plain.begin() + (tokens[i].data() - text.data()));
  }
  return ParseJson(plain);
}

// Edits text that Read accepts. Places are indexes of tokens.
class Editor {
 public:
  explicit Editor(std::string_view text)
      : text_(text), line_end_(LineEndOf(text)), tokens_(*Tokenize(text)) {}

  std::string Edit(const std::string& section, const std::string& name, const Json& entry) const {
    const Json sole = {{name, entry}};
    if (tokens_.empty())
      return absl::StrCat(text_, text_.empty() || text_.ends_with('\n') ? "" : line_end_,
                          Render({{section, sole}}, ""), line_end_);
    const std::optional<size_t> table = FindKey(0, section);
    if (!table) return Append(0, section, sole);
    if (tokens_[*table + 2] != "{") return Replace(*table, sole);
    const std::optional<size_t> key = FindKey(*table + 2, name);
    if (!key) return Append(*table + 2, name, entry);
    return entry.is_null() ? Remove(*key) : Replace(*key, entry);
  }

 private:
  size_t Start(size_t token) const { return tokens_[token].data() - text_.data(); }
  size_t End(size_t token) const { return Start(token) + tokens_[token].size(); }

  // The last token of the value that begins at `first`.
  size_t Last(size_t first) const {
    for (int depth = 0;; ++first) {
      depth += static_cast<int>(Opens(tokens_[first])) - static_cast<int>(Closes(tokens_[first]));
      if (depth == 0) return first;
    }
  }

  std::optional<size_t> FindKey(size_t object, const std::string& name) const {
    for (size_t key = object + 1; tokens_[key] != "}";) {
      if (ParseJson(tokens_[key]).value_or(Json()) == name) return key;
      key = Last(key + 2) + 1;
      if (tokens_[key] == ",") ++key;
    }
    return std::nullopt;
  }

  // That of the line which holds the token.
  std::string_view Indent(size_t token) const {
    const std::string_view line = text_.substr(text_.rfind('\n', Start(token)) + 1);
    return line.substr(0, line.find_first_not_of(" \t"));
  }

  std::string_view IndentStep() const {
    return tokens_.size() > 2 && !Indent(1).empty() ? Indent(1) : "  ";
  }

  std::string Render(const Json& value, std::string_view indent) const {
    const std::string_view step = IndentStep();
    return absl::StrReplaceAll(
        value.dump(static_cast<int>(step.size()), step[0], false, Json::error_handler_t::replace),
        {{"\n", absl::StrCat(line_end_, indent)}});
  }

  // Where the white space before the token begins.
  size_t BlankBefore(size_t token) const {
    return text_.find_last_not_of(" \t\r\n", Start(token) - 1) + 1;
  }

  std::string Replace(size_t key, const Json& value) const {
    return absl::StrCat(text_.substr(0, Start(key + 2)), Render(value, Indent(key)),
                        text_.substr(End(Last(key + 2))));
  }

  std::string Append(size_t object, const std::string& name, const Json& value) const {
    const size_t close = Last(object);
    const bool trailing = tokens_[close - 1] == ",";
    const bool empty = close == object + 1;
    const size_t place = BlankBefore(close);
    const std::string indent = absl::StrCat(Indent(object), IndentStep());
    return absl::StrCat(
        text_.substr(0, End(close - 1)), empty || trailing ? "" : ",",
        text_.substr(End(close - 1), place - End(close - 1)), line_end_, indent, DumpJson(name),
        ": ", Render(value, indent), trailing ? "," : "",
        empty && place == Start(close) ? absl::StrCat(line_end_, Indent(object)) : "",
        text_.substr(place));
  }

  std::string Remove(size_t key) const {
    const size_t last = Last(key + 2);
    const bool followed = tokens_[last + 1] == ",";
    std::string edited(text_);
    if (followed) edited.erase(Start(last + 1), 1);
    // A `//` comment before it must go on ending before what follows.
    const size_t end = End(last);
    const bool ends_line = edited[end] == '\r' || edited[end] == '\n';
    const size_t blank = BlankBefore(key);
    const size_t start =
        !ends_line && EndsInComment(text_.substr(End(key - 1), blank - End(key - 1))) ? Start(key)
                                                                                      : blank;
    edited.erase(start, end - start);
    if (!followed && tokens_[key - 1] == ",") edited.erase(Start(key - 1), 1);
    return edited;
  }

  const std::string_view text_;
  const std::string_view line_end_;
  const Tokens tokens_;
};

absl::StatusOr<std::string> EditJson(std::string_view text, const std::string& section,
                                     const std::string& name, const Json& entry) {
  return Editor(text).Edit(section, name, entry);
}

}  // namespace

const ConfigFormat kJsonFormat = {ReadJson, EditJson};

}  // namespace snodo
