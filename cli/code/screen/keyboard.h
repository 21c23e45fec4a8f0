// Reads from the person at the terminal.
#pragma once

#include <termios.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/cancellation.h"

struct editline;
struct history;

namespace snodo::code {

// Whether questions can be both shown and answered.
bool HasTerminal();
// Whether the output is a terminal on which colour and redrawing are wanted.
bool UsesColour();

// While this exists, what is typed is not shown. With `at_once`, it is read without Enter.
class HiddenTyping {
 public:
  explicit HiddenTyping(bool at_once = false);
  HiddenTyping(const HiddenTyping&) = delete;
  ~HiddenTyping();

 private:
  std::optional<termios> before_;
};

// Waits for one of `keys`, in either case; Escape gives `n`. What was typed before the question
// was shown is dropped, so that it cannot answer. Nothing if cancelled, or at the end of input.
std::optional<char> AskKey(std::string_view question, std::string_view keys,
                           const Cancellation& cancellation);

// A line in its own letter case, trimmed; `fallback` if it is empty.
std::string AskText(std::string_view question, const std::string& fallback = "");

// Line editing and history, with libedit. One at a time.
class LineEditor {
 public:
  // Tab completes `commands`.
  LineEditor(Path history_file, std::vector<std::string> commands);
  LineEditor(const LineEditor&) = delete;
  ~LineEditor();

  // Perhaps several lines. Empty after Ctrl-C; nothing at the end of input.
  std::optional<std::string> Read();

 private:
  static LineEditor& Of(editline* editor);
  static unsigned char Complete(editline* editor, int key);

  const Path history_file_;
  const std::vector<std::string> commands_;
  std::string prompt_;
  struct history* history_;
  editline* editor_ = nullptr;
};

}  // namespace snodo::code
