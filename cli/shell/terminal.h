// All that the CLI prints or asks goes through here, so no text from a repository, a command or a
// model can send the terminal an escape sequence.
#pragma once

#include <absl/time/time.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "snodo/v1/protocol.pb.h"

namespace snodo {

// Each ends the line. On a terminal, unless NO_COLOR is set, a severity colours the first line.
void Print(std::string_view text, v1::Severity severity = v1::SEVERITY_UNSPECIFIED);
void PrintError(std::string_view text, v1::Severity severity = v1::SEVERITY_UNSPECIFIED);

// While it exists, what this thread prints with those two goes to `sink` instead.
class PrintDiversion {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit PrintDiversion(Sink sink);
  PrintDiversion(const PrintDiversion&) = delete;
  ~PrintDiversion();

 private:
  const Sink sink_;
};

// Whether standard output is a terminal on which lines can be rewritten.
bool CanRedraw();
// Replaces the lines that the last call left at the bottom of such a terminal, cutting these to fit
// it. Pass none before printing anything else.
void ShowStanding(std::vector<std::string> lines);

// From now on, output that nobody reads any more is dropped, rather than end the program.
void OutliveReaders();

// Whether a person is there to answer.
bool IsInteractive();

// The answer, trimmed and in lower case; empty at the end of input.
std::string Ask(std::string_view question);
// No, unless the answer is yes.
bool Confirm(std::string_view question);

// Aligned columns. The first row is the heading; with no others the result is `if_empty`.
std::string Table(const std::vector<std::vector<std::string>>& rows, std::string_view if_empty);

// Every line after the first, indented.
std::string Hang(std::string_view text, size_t spaces);

// To the minute, in the local time zone.
std::string LocalTime(absl::Time time);

}  // namespace snodo
