// The forms of `snodo models` that have files of their own.
#pragma once

#include "cli/shell/command.h"

namespace snodo {

Outcome CheckModels(const Args& args);
Outcome ShowModelStats(const Args& args);

}  // namespace snodo
