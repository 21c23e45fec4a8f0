// Shell completion. The scripts ask snodo itself for the words, so they never go out of date.
#pragma once

#include <string>
#include <vector>

#include "cli/shell/command.h"

namespace snodo {

// What may stand in place of the last word of `line`, which starts with the program's name.
std::vector<std::string> CompleteLine(const Command& root, std::string_view line);

// For the shell that $SHELL names.
Outcome ShowCompletion(const Args& args);
Outcome InstallCompletion(const Args& args);

}  // namespace snodo
