#include "common/base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <utf8_range.h>

namespace snodo {
namespace {

constexpr std::string_view kReplacement = "\xEF\xBF\xBD";

bool IsContinuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

// Edits, counting a swap of neighbours as one.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

bool IsUtf8(std::string_view bytes) { return utf8_range_IsValid(bytes.data(), bytes.size()); }

std::string ToUtf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const size_t valid = utf8_range_ValidPrefix(bytes.data(), bytes.size());
    text.append(bytes.substr(0, valid));
    if (valid == bytes.size()) break;
    text.append(kReplacement);
    bytes.remove_prefix(valid + 1);
  }
  absl::StrReplaceAll({{std::string_view("\0", 1), kReplacement}}, &text);
  return text;
}

std::string Printable(std::string_view bytes) {
  const std::string text = absl::StrReplaceAll(ToUtf8(bytes), {{"\r\n", "\n"}});
  const auto at = [&](size_t i) -> unsigned { return static_cast<unsigned char>(text[i]); };
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    const unsigned wide = at(i) == 0xE2 ? 0x2000 | (at(i + 1) & 0x3F) << 6 | (at(i + 2) & 0x3F) : 0;
    if ((at(i) < 0x20 && text[i] != '\n' && text[i] != '\t') || at(i) == 0x7F) {
      absl::StrAppendFormat(&out, "\\x%02x", at(i));
    } else if (at(i) == 0xC2 && at(i + 1) < 0xA0) {
      absl::StrAppendFormat(&out, "\\u%04x", at(++i));
    } else if ((wide >= 0x2028 && wide <= 0x202E) || (wide >= 0x2066 && wide <= 0x2069)) {
      absl::StrAppendFormat(&out, "\\u%04x", wide);
      i += 2;
    } else {
      out.push_back(text[i]);
    }
  }
  return out;
}

std::string PrintablePath(std::string_view path) {
  if (path.find_first_of("\n\t\"\\") == std::string_view::npos && Printable(path) == path) {
    return std::string(path);
  }
  return absl::StrCat("\"", absl::CEscape(path), "\"");
}

std::string_view Head(std::string_view text, size_t bytes) {
  for (int i = 0; i < 3 && bytes > 0 && bytes < text.size() && IsContinuation(text[bytes]); ++i) {
    --bytes;
  }
  return text.substr(0, bytes);
}

std::string_view Tail(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return text;
  text.remove_prefix(text.size() - bytes);
  for (int i = 0; i < 3 && !text.empty() && IsContinuation(text[0]); ++i) text.remove_prefix(1);
  return text;
}

std::string FirstLine(std::string_view text, size_t bytes) {
  text = absl::StripLeadingAsciiWhitespace(text);
  text = absl::StripTrailingAsciiWhitespace(text.substr(0, text.find('\n')));
  return text.size() <= bytes ? std::string(text) : absl::StrCat(Head(text, bytes - 3), "...");
}

std::string CleanText(std::string_view text) {
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
  return absl::StrReplaceAll(absl::StripAsciiWhitespace(text), {{"\r\n", "\n"}});
}

std::string Count(size_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string ShellQuote(std::string_view word) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || std::ranges::contains(std::string_view("_-./:@"), c);
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

std::string NearMiss(std::string_view word, const std::vector<std::string>& candidates) {
  if (word.size() > 64) return "";
  const std::string plain =
      absl::StrReplaceAll(absl::AsciiStrToLower(word), {{"-", "_"}, {" ", "_"}});
  std::string best;
  size_t best_distance = 3;
  for (const std::string& candidate : candidates) {
    const size_t distance = EditDistance(plain, candidate);
    if (distance < best_distance && distance <= (candidate.size() < 8 ? 1 : 2)) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::string Fenced(std::string_view text) {
  size_t longest = 2;
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  const std::string fence(longest + 1, '`');
  return absl::StrCat(fence, "text\n", text, "\n", fence, "\n");
}

}  // namespace snodo
