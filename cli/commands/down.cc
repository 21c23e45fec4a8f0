#include "cli/commands/commands.h"
#include "cli/local/stack.h"

namespace snodo {
namespace {

Outcome Down(const Args& args) {
  ABSL_ASSIGN_OR_RETURN(const bool was_running, StopLocalStack());
  return args.Show({{"was_running", was_running}},
                   was_running ? "Stopped the local stack." : "The local stack is not running.");
}

}  // namespace

Command DownCommand() {
  return {"down", "Stop the local stack. Unfinished tasks go on when it next starts", {}, Down};
}

}  // namespace snodo
