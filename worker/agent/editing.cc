#include "worker/agent/editing.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <map>

#include "worker/agent/reading.h"

namespace snodo {
namespace {

constexpr size_t kPlacesNamed = 10;

std::vector<std::string_view> Lines(std::string_view text) { return absl::StrSplit(text, '\n'); }

// Each line of the file that `old_text` also has, white space apart, votes for where that begins.
std::string ExplainMiss(const std::string& contents, const std::string& old_text) {
  const std::vector<std::string_view> wanted = Lines(absl::StripTrailingAsciiWhitespace(old_text));
  std::map<std::string_view, size_t> offsets;
  for (size_t i = 0; i < wanted.size(); ++i)
    offsets.emplace(absl::StripAsciiWhitespace(wanted[i]), i);
  offsets.erase("");
  const std::vector<std::string_view> lines = Lines(contents);
  std::vector<size_t> votes(lines.size());
  for (size_t i = 0; i < lines.size(); ++i) {
    const auto found = offsets.find(absl::StripAsciiWhitespace(lines[i]));
    if (found != offsets.end()) votes[i - std::min(i, found->second)] += found->first.size();
  }
  const auto best = std::ranges::max_element(votes);
  if (*best == 0)
    return "`old_text` is not in the file; read the file again, and copy the text exactly";
  const auto first = lines.begin() + (best - votes.begin());
  const auto end = first + std::min(std::ssize(wanted), lines.end() - first);
  const bool only_spacing = std::ranges::equal(
      wanted, std::ranges::subrange(first, end), [](std::string_view a, std::string_view b) {
        return absl::StripAsciiWhitespace(a) == absl::StripAsciiWhitespace(b);
      });
  return absl::StrCat("`old_text` is not in the file. The nearest text is at line ",
                      best - votes.begin() + 1, only_spacing ? ", and differs in white space" : "",
                      ":\n", ShowBounded("file", absl::StrJoin(first, end, "\n"), "read the file"));
}

std::string LinesHolding(std::string_view contents, std::string_view text) {
  std::vector<int64_t> numbers;
  for (size_t at = contents.find(text); at != std::string::npos && numbers.size() < kPlacesNamed;
       at = contents.find(text, at + 1))
    numbers.push_back(std::ranges::count(contents.substr(0, at), '\n') + 1);
  return absl::StrJoin(numbers, ", ");
}

}  // namespace

absl::StatusOr<std::string> ReplaceText(const std::string& contents, std::string old_text,
                                        std::string new_text, bool replace_all) {
  if (old_text.empty())
    return InvalidArgument("`old_text` may not be empty; use write_file to make a file");
  // Models write LF even when they have read CRLF.
  if (absl::StrContains(contents, "\r\n") &&
      (!absl::StrContains(old_text, '\n') || !absl::StrContains(contents, old_text))) {
    for (std::string* text : {&old_text, &new_text})
      absl::StrReplaceAll({{"\r\n", "\r\n"}, {"\n", "\r\n"}}, text);
  }
  std::string result = contents;
  const int count = absl::StrReplaceAll({{old_text, new_text}}, &result);
  if (count == 0) return NotFound(ExplainMiss(contents, old_text));
  if (count > 1 && !replace_all) {
    return InvalidArgument("`old_text` is in the file ", count, " times (lines ",
                           LinesHolding(contents, old_text),
                           "); include more of the lines around it, or set `replace_all`");
  }
  return result;
}

}  // namespace snodo
