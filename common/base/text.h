// Turns bytes from users, commands and models into text that is safe where it is going.
#pragma once

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace snodo {

bool IsUtf8(std::string_view bytes);

// Replaces NULs and whatever is not UTF-8 with U+FFFD.
std::string ToUtf8(std::string_view bytes);

// UTF-8 in which nothing can move the cursor, change colour or reorder the line: control and
// direction characters, except newline and tab, are spelled out.
std::string Printable(std::string_view bytes);

// Printable, on one line, and in double quotes if anything had to be spelled out. Two different
// paths never look the same.
std::string PrintablePath(std::string_view path);

// The first few `paths`, and how many more there are.
template <typename Paths>
std::string ListPaths(const Paths& paths, size_t most = 10) {
  std::string list;
  size_t count = 0;
  for (const auto& path : paths) {
    if (++count <= most) absl::StrAppend(&list, count > 1 ? ", " : "", PrintablePath(path));
  }
  if (count > most) absl::StrAppend(&list, " and ", count - most, " more");
  return list;
}

// At most `bytes` from one end of `text`, never splitting a UTF-8 character.
std::string_view Head(std::string_view text, size_t bytes);
std::string_view Tail(std::string_view text, size_t bytes);

// The first line that is not blank, cut with "..." to fit `bytes`.
std::string FirstLine(std::string_view text, size_t bytes);

// Drops a byte-order mark and surrounding white space, and turns CRLF into LF.
std::string CleanText(std::string_view text);

// "1 file", "2 files".
std::string Count(size_t count, std::string_view noun);

// One word for a POSIX shell.
std::string ShellQuote(std::string_view word);

// A Markdown code block that nothing in `text` can close.
std::string Fenced(std::string_view text);

// The candidate that `word` is most likely a misspelling of, or empty.
std::string NearMiss(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace snodo
