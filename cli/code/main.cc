// snodo-code: the terminal coding agent, which `snodo code` executes.
#include <clocale>
#include <csignal>

#include "cli/code/commands/commands.h"
#include "cli/shell/terminal.h"
#include "common/base/exit.h"

int main(int argc, char** argv) {
  // If our parent ignored this, we could not learn how a command ended.
  signal(SIGCHLD, SIG_DFL);
  // An MCP server may end while we write to it.
  snodo::OutliveReaders();
  // For editing and measuring text, all of which is UTF-8.
  setlocale(LC_CTYPE, "C.UTF-8");
  std::vector<const char*> words = {"snodo", "code"};
  words.insert(words.end(), argv + 1, argv + argc);
  const snodo::Command root = {.name = "snodo", .subcommands = {snodo::code::CodeCommand()}};
  snodo::ExitNow(snodo::RunCommandLine(root, static_cast<int>(words.size()), words.data()));
}
