// snodo: the command line.
#include <csignal>

#include "cli/commands/commands.h"
#include "cli/record/settle.h"
#include "common/base/exit.h"

int main(int argc, char** argv) {
  // If our parent ignored this, we could not learn how git ended.
  signal(SIGCHLD, SIG_DFL);
  const int exit_code = snodo::RunCommandLine(snodo::RootCommand(), argc, argv);
  snodo::SettleRecord(/*succeeded=*/exit_code == 0);
  snodo::ExitNow(exit_code);
}
