#include "cli/shell/terminal.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>

#include "common/base/process.h"
#include "common/base/text.h"

namespace snodo {
namespace {

thread_local const PrintDiversion::Sink* diverted_to = nullptr;

void Write(int fd, std::string_view text, v1::Severity severity) {
  if (diverted_to != nullptr) return (*diverted_to)(Printable(text));
  constexpr std::array<std::string_view, 4> kColours = {"", "\x1b[32m", "\x1b[33m", "\x1b[31m"};
  std::string line = Printable(absl::StripSuffix(text, "\n")) + "\n";
  if (severity != v1::SEVERITY_UNSPECIFIED && v1::Severity_IsValid(severity) && isatty(fd) != 0 &&
      GetEnv("NO_COLOR").empty() && GetEnv("TERM") != "dumb") {
    line.insert(line.find('\n'), "\x1b[0m").insert(0, kColours[severity]);
  }
  if (const absl::Status written = WriteAll(fd, line);
      !written.ok() && fd == STDOUT_FILENO && errno != EPIPE && errno != EIO) {
    // Output that is lost, as on a full disk, must not end in success.
    std::cerr << "Error: " << written.message() << "\n";
    _exit(1);
  }
}

size_t Width(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

void Print(std::string_view text, v1::Severity severity) { Write(STDOUT_FILENO, text, severity); }

void PrintError(std::string_view text, v1::Severity severity) {
  Write(STDERR_FILENO, text, severity);
}

PrintDiversion::PrintDiversion(Sink sink) : sink_(std::move(sink)) { diverted_to = &sink_; }
PrintDiversion::~PrintDiversion() { diverted_to = nullptr; }

bool CanRedraw() { return isatty(STDOUT_FILENO) != 0 && GetEnv("TERM") != "dumb"; }

void ShowStanding(std::vector<std::string> lines) {
  static size_t standing = 0;
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row < 4 || size.ws_col < 2)
    size = {.ws_row = 24, .ws_col = 80};
  if (const size_t most = size.ws_row - 2; lines.size() > most) {
    lines[most - 1] = absl::StrCat("  and ", lines.size() - most + 1, " more");
    lines.resize(most);
  }
  std::string text = standing > 0 ? absl::StrCat("\x1b[", standing, "F\x1b[J") : "";
  // A character is never wider than its bytes, so no line wraps.
  for (const std::string& line : lines)
    absl::StrAppend(
        &text,
        Head(Printable(absl::StrReplaceAll(line, {{"\n", " "}, {"\t", " "}})), size.ws_col - 1),
        "\n");
  standing = lines.size();
  WriteAll(STDOUT_FILENO, text).IgnoreError();
}

void OutliveReaders() { signal(SIGPIPE, SIG_IGN); }

bool IsInteractive() { return isatty(STDIN_FILENO) != 0; }

std::string Ask(std::string_view question) {
  std::cerr << Printable(question) << " " << std::flush;
  std::string answer;
  if (!std::getline(std::cin, answer) || !IsInteractive()) std::cerr << "\n";
  return absl::AsciiStrToLower(CleanText(answer));
}

bool Confirm(std::string_view question) {
  const std::string answer = Ask(absl::StrCat(question, " [y/N]"));
  return answer == "y" || answer == "yes";
}

std::string Table(const std::vector<std::vector<std::string>>& rows, std::string_view if_empty) {
  if (rows.size() <= 1) return std::string(if_empty);
  std::vector<size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], Width(row[i]));
  }
  std::vector<std::string> lines;
  for (const auto& row : rows) {
    std::string& line = lines.emplace_back();
    for (size_t i = 0; i < row.size(); ++i) {
      line.append(absl::StrReplaceAll(row[i], {{"\n", " "}}))
          .append(widths[i] - Width(row[i]) + 2, ' ');
    }
    absl::StripTrailingAsciiWhitespace(&line);
  }
  return absl::StrJoin(lines, "\n");
}

std::string Hang(std::string_view text, size_t spaces) {
  return absl::StrReplaceAll(absl::StripTrailingAsciiWhitespace(text),
                             {{"\n", "\n" + std::string(spaces, ' ')}});
}

std::string LocalTime(absl::Time time) {
  return absl::FormatTime("%Y-%m-%d %H:%M", time, absl::LocalTimeZone());
}

}  // namespace snodo
