// snodo: the command line.
#include <unistd.h>

#include <csignal>

#include "cli/commands/commands.h"
#include "cli/record/settle.h"
#include "cli/shell/terminal.h"
#include "common/base/exit.h"
#include "common/base/installation.h"

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "code") {
    std::string agent = snodo::SiblingProgram("snodo-code");
    argv[1] = agent.data();
    execv(argv[1], argv + 1);
    snodo::PrintError(absl::StrCat("Error: ", snodo::FileError("run", agent).message()));
    return 1;
  }
  // If our parent ignored this, we could not learn how git ended.
  signal(SIGCHLD, SIG_DFL);
  const int exit_code = snodo::RunCommandLine(snodo::RootCommand(), argc, argv);
  snodo::SettleRecord(/*succeeded=*/exit_code == 0);
  snodo::ExitNow(exit_code);
}
