// A real terminal: one command in a tmux server of its own, which reads no user's configuration.
//
//   Tmux terminal({.argv = {"cat"}, .environment = machine.environment, .folder = machine.root()});
//   terminal.Type("hello");
//   terminal.Press({"Enter"});
//   terminal.WaitFor("hello\nhello");
#pragma once

#include <map>
#include <string>

#include "tests/support/machine.h"

namespace snodo::test {

// Throws if tmux fails. Destruction hangs up on the command.
class Tmux {
 public:
  struct Options {
    Words argv;
    // All that the command gets, besides the variables that tmux sets, such as TERM.
    std::map<std::string, std::string> environment;
    Path folder;
    int columns = 80;
    int rows = 24;
  };

  explicit Tmux(const Options& options);

  // Sends the bytes as they are.
  void Type(const std::string& text) const;
  // The same, marked as a paste if the command has asked for that.
  void Paste(const std::string& text) const;
  // By tmux's names: `Enter`, `Escape`, `Down`, `BTab`, `C-c`.
  void Press(Words keys) const;
  void Resize(int columns, int rows) const;

  // A line for each row, without trailing spaces.
  std::string Screen() const;
  // With the escape sequences for colours and other attributes.
  std::string ColouredScreen() const;
  // With what has scrolled off the top, and with wrapped lines joined.
  std::string History() const;

  // Each returns the screen that satisfied it, or throws with the last one that did not.
  std::string WaitFor(const std::string& text) const;
  std::string WaitForScreen(const ::testing::Matcher<const std::string&>& matcher) const;
  // The exit code, or 128 plus the signal. The last screen stays.
  int WaitForExit() const;

  pid_t pid() const;

 private:
  Words CommandLine(Words arguments) const;
  std::string Run(Words arguments, const std::string& input = "") const;
  std::string Ask(const std::string& format) const;

  TempFolder folder_ = NewFolder();
  Words variables_;
  Process server_;
};

}  // namespace snodo::test
