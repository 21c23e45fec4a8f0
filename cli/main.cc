// snodo: the command line.
#include <csignal>

#include "cli/commands/commands.h"
#include "common/base/exit.h"

int main(int argc, char** argv) {
  // If our parent ignored this, we could not learn how git ended.
  signal(SIGCHLD, SIG_DFL);
  snodo::ExitNow(snodo::RunCommandLine(snodo::RootCommand(), argc, argv));
}
