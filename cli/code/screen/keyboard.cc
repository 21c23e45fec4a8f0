#include "cli/code/screen/keyboard.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <histedit.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <iostream>

#include "cli/code/screen/interrupt.h"
#include "cli/shell/terminal.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace snodo::code {
namespace {

constexpr int kHistoryEntries = 1000;
constexpr char kEscape = '\x1b';

void Show(std::string_view text) { WriteAll(STDERR_FILENO, text).IgnoreError(); }

unsigned char InsertNewline(EditLine* editor, int) {
  el_insertstr(editor, "\n");
  return CC_REFRESH;
}

// The terminal marks a paste, so that its line ends do not send it.
unsigned char InsertPaste(EditLine* editor, int) {
  constexpr std::wstring_view kEnd = L"\x1b[201~";
  std::wstring pasted;
  for (wchar_t key = 0; !pasted.ends_with(kEnd) && el_wgetc(editor, &key) == 1;) pasted += key;
  if (pasted.ends_with(kEnd)) pasted.resize(pasted.size() - kEnd.size());
  std::wstring text;
  for (size_t i = 0; i < pasted.size(); ++i) {
    // Libedit has the terminal swap CR and LF.
    if (pasted[i] == '\r' && i > 0 && pasted[i - 1] == '\n') continue;
    text += pasted[i] == '\r' ? L'\n' : pasted[i];
  }
  // Its buffer grows by one doubling for each insertion.
  constexpr size_t kPiece = 256;
  for (size_t at = 0; at < text.size(); at += kPiece)
    el_winsertstr(editor, text.substr(at, kPiece).c_str());
  return CC_REFRESH;
}

}  // namespace

bool HasTerminal() { return IsInteractive() && isatty(STDERR_FILENO) != 0; }

bool UsesColour() {
  return CanRedraw() && isatty(STDERR_FILENO) != 0 && GetEnv("NO_COLOR").empty();
}

HiddenTyping::HiddenTyping(bool at_once) {
  termios mode{};
  // A job in the background would be stopped for changing the terminal.
  if (tcgetpgrp(STDIN_FILENO) != getpgrp() || tcgetattr(STDIN_FILENO, &mode) != 0) return;
  before_ = mode;
  mode.c_lflag &= ~(ECHO | (at_once ? ICANON : 0));
  if (at_once) {
    mode.c_cc[VMIN] = 1;
    mode.c_cc[VTIME] = 0;
  }
  tcsetattr(STDIN_FILENO, TCSANOW, &mode);
}

HiddenTyping::~HiddenTyping() {
  if (before_) tcsetattr(STDIN_FILENO, TCSANOW, &*before_);
}

std::optional<char> AskKey(std::string_view question, std::string_view keys,
                           const Cancellation& cancellation) {
  const HiddenTyping hidden(/*at_once=*/true);
  tcflush(STDIN_FILENO, TCIFLUSH);
  Show(UsesColour() ? absl::StrCat("\x1b[1m", Printable(question), "\x1b[0m ")
                    : Printable(question) + " ");
  std::array<pollfd, 2> events = {{{STDIN_FILENO, POLLIN, 0}, {cancellation.fd(), POLLIN, 0}}};
  std::optional<char> answer;
  while (!answer) {
    if (poll(events.data(), events.size(), -1) < 0) continue;
    std::array<char, 256> typed;
    const ssize_t count =
        events[1].revents != 0 ? 0 : read(STDIN_FILENO, typed.data(), typed.size());
    if (count <= 0) break;
    // More than a key and Enter is a paste or a key's escape sequence, and no answer.
    if (count > 2 || (count == 2 && typed[1] != '\n')) continue;
    const char key = typed[0] == kEscape ? 'n' : absl::ascii_tolower(typed[0]);
    if (absl::StrContains(keys, key)) answer = key;
  }
  Show(answer ? std::string{*answer, '\n'} : "\n");
  return answer;
}

std::string AskText(std::string_view question, const std::string& fallback) {
  Show(Printable(absl::StrCat(question, fallback.empty() ? "" : " [" + fallback + "]", ": ")));
  std::string answer;
  if (!std::getline(std::cin, answer) || !IsInteractive()) Show("\n");
  answer = ToUtf8(CleanText(answer));
  return answer.empty() ? fallback : answer;
}

LineEditor::LineEditor(Path history_file, std::vector<std::string> commands)
    : history_file_(std::move(history_file)),
      commands_(std::move(commands)),
      history_(history_init()) {
  // The bundled library would look only where it was built.
  setenv("TERMINFO_DIRS", "/etc/terminfo:/lib/terminfo:/usr/share/terminfo", /*replace=*/0);
  editor_ = el_init("snodo", stdin, stderr, stderr);
  HistEvent event;
  history(history_, &event, H_SETSIZE, kHistoryEntries);
  history(history_, &event, H_SETUNIQUE, 1);
  history(history_, &event, H_LOAD, history_file_.c_str());
  el_set(editor_, EL_CLIENTDATA, this);
  el_set(editor_, EL_HIST, history, history_);
  el_set(editor_, EL_EDITOR, "emacs");
  el_set(editor_, EL_SIGNAL, 1);
  el_set(editor_, EL_PROMPT, +[](EditLine* editor) { return Of(editor).prompt_.c_str(); });
  el_set(editor_, EL_ADDFN, "new-line", "Start another line", InsertNewline);
  el_set(editor_, EL_ADDFN, "paste", "Take a paste whole", InsertPaste);
  el_set(editor_, EL_ADDFN, "complete", "Complete a command", Complete);
  // `^M` is what Ctrl-J gives once it has been swapped with Enter.
  for (const auto& [keys, action] : {std::pair("\\e\\n", "new-line"),
                                     {"\\e\\r", "new-line"},
                                     {"^M", "new-line"},
                                     {"\\e[200~", "paste"},
                                     {"^I", "complete"},
                                     {"^R", "em-inc-search-prev"},
                                     {"^W", "ed-delete-prev-word"},
                                     {"\\e[3~", "ed-delete-next-char"},
                                     {"\\e[1;5C", "em-next-word"},
                                     {"\\e[1;5D", "ed-prev-word"}})
    el_set(editor_, EL_BIND, keys, action, nullptr);
  el_source(editor_, nullptr);
}

LineEditor::~LineEditor() {
  el_end(editor_);
  history_end(history_);
}

LineEditor& LineEditor::Of(EditLine* editor) {
  void* self = nullptr;
  el_get(editor, EL_CLIENTDATA, &self);
  return *static_cast<LineEditor*>(self);
}

unsigned char LineEditor::Complete(EditLine* editor, int) {
  const LineInfo& line = *el_line(editor);
  const std::string typed(line.buffer, line.cursor);
  std::optional<std::string> shared;
  for (const std::string& command : Of(editor).commands_) {
    if (command.starts_with(typed))
      shared = shared ? std::string(absl::FindLongestCommonPrefix(*shared, command)) : command;
  }
  if (typed.empty() || !shared || *shared == typed) return CC_REFRESH_BEEP;
  el_insertstr(editor, shared->substr(typed.size()).c_str());
  return CC_REFRESH;
}

std::optional<std::string> LineEditor::Read() {
  const Interruptible interruptible;
  const bool marks_pastes = GetEnv("TERM") != "dumb";
  std::string text;
  for (prompt_ = "> ";; prompt_ = "  ") {
    el_resize(editor_);
    if (marks_pastes) Show("\x1b[?2004h");
    int count = 0;
    const char* line = el_gets(editor_, &count);
    if (marks_pastes) Show("\x1b[?2004l");
    if (line == nullptr) {
      Show("\n");
      const bool interrupted = interruptible.cancellation().cancelled() && !IsTerminating();
      return interrupted ? std::optional<std::string>("") : std::nullopt;
    }
    text += line;
    if (!text.ends_with("\\\n")) break;
    text.erase(text.size() - 2, 1);
  }
  text = ToUtf8(CleanText(text));
  if (HistEvent event; !text.empty()) {
    history(history_, &event, H_ENTER, text.c_str());
    history(history_, &event, H_SAVE, history_file_.c_str());
  }
  return text;
}

}  // namespace snodo::code
