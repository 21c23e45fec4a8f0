#include "tests/support/tmux.h"

#include <absl/strings/str_join.h>

#include <csignal>

#include "common/base/text.h"
#include "tests/support/paths.h"

namespace snodo::test {
namespace {

constexpr std::string_view kSettings = R"(
set -g status off
set -g default-shell /bin/sh
set -g history-limit 50000
set -g remain-on-exit on
set -g remain-on-exit-format ''
)";

Words Variables(const std::map<std::string, std::string>& environment) {
  Words variables;
  variables.reserve(environment.size());
  for (const auto& [name, value] : environment) variables.push_back(absl::StrCat(name, "=", value));
  return variables;
}

}  // namespace

Tmux::Tmux(const Options& options)
    : variables_(Variables(options.environment)),
      // In the foreground, so that it cannot outlive the test.
      server_(Must(Process::Start({.argv = CommandLine({"-f", "/dev/null", "-D"}),
                                   .environment = variables_,
                                   .parent_death_signal = SIGKILL}))) {
  WaitUntil("tmux listens", [&] {
    return Must(
               RunProcess({.argv = CommandLine({"-N", "list-buffers"}), .environment = variables_}))
               .exit_code == 0;
  });
  Run({"source-file", "-"}, std::string(kSettings));
  std::string command = "cd " + ShellQuote(options.folder.native()) + " && exec";
  for (const std::string& word : options.argv) command += " " + ShellQuote(word);
  Run({"new-session", "-d", "-x", absl::StrCat(options.columns), "-y", absl::StrCat(options.rows),
       command});
}

Words Tmux::CommandLine(Words arguments) const {
  arguments.insert(arguments.begin(),
                   {BuildFolder() / "programs/bin/tmux", "-u", "-S", folder_.path() / "socket"});
  return arguments;
}

std::string Tmux::Run(Words arguments, const std::string& input) const {
  // Or a client that found no server would start one.
  arguments.insert(arguments.begin(), "-N");
  const Fd stdin_file = Must(MemoryFile(input));
  ProcessOutput output = Must(RunProcess(
      {.argv = CommandLine(arguments), .environment = variables_, .fds = {stdin_file.get()}}));
  if (output.exit_code != 0)
    throw std::runtime_error(
        absl::StrCat("tmux ", absl::StrJoin(arguments, " "), ": ", output.err));
  return std::move(output.out);
}

std::string Tmux::Ask(const std::string& format) const {
  return CleanText(Run({"display-message", "-p", format}));
}

// Through a buffer, because tmux gives a meaning to an argument that ends in a semicolon.
void Tmux::Type(const std::string& text) const {
  Run({"load-buffer", "-", ";", "paste-buffer", "-d", "-r"}, text);
}

void Tmux::Paste(const std::string& text) const {
  Run({"load-buffer", "-", ";", "paste-buffer", "-d", "-p"}, text);
}

void Tmux::Press(Words keys) const {
  keys.insert(keys.begin(), "send-keys");
  Run(std::move(keys));
}

void Tmux::Resize(int columns, int rows) const {
  Run({"resize-window", "-x", absl::StrCat(columns), "-y", absl::StrCat(rows)});
}

std::string Tmux::Screen() const { return Run({"capture-pane", "-p"}); }

std::string Tmux::ColouredScreen() const { return Run({"capture-pane", "-p", "-e"}); }

std::string Tmux::History() const { return Run({"capture-pane", "-p", "-J", "-S", "-"}); }

std::string Tmux::WaitFor(const std::string& text) const { return WaitForScreen(HasSubstr(text)); }

std::string Tmux::WaitForScreen(const ::testing::Matcher<const std::string&>& matcher) const {
  std::string screen;
  try {
    WaitUntil("the screen " + ::testing::DescribeMatcher<const std::string&>(matcher),
              [&] { return matcher.Matches(screen = Screen()); });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(absl::StrCat(error.what(), "\n", screen));
  }
  return screen;
}

int Tmux::WaitForExit() const {
  std::string code;
  WaitUntil("the command in tmux ends", [&] {
    code = Ask("#{?pane_dead_signal,#{e|+:128,#{pane_dead_signal}},#{pane_dead_status}}");
    return !code.empty();
  });
  return std::stoi(code);
}

pid_t Tmux::pid() const { return std::stoi(Ask("#{pane_pid}")); }

}  // namespace snodo::test
