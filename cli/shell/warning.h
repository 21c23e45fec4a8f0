// Reports a failure that does not stop the command.
#pragma once

#include <absl/status/status.h>
#include <absl/strings/str_cat.h>

#include "cli/shell/terminal.h"

namespace snodo {

// Prints nothing for OK.
inline void PrintWarning(const absl::Status& status) {
  if (!status.ok()) PrintError(absl::StrCat("Warning: ", status.message()), v1::SEVERITY_WARN);
}

}  // namespace snodo
