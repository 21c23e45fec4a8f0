// Fetches a key that is kept elsewhere: `env:NAME`, or `command:PROGRAM ARGUMENTS`.
#pragma once

#include <string>
#include <string_view>

#include "common/base/status.h"

namespace snodo {

// A command is split into words as a shell would split it, but no shell runs and nothing is
// expanded. It has 10 seconds, and its first line is the key. No error holds its output.
absl::StatusOr<std::string> FollowKeyReference(std::string_view reference);

bool RunsCommand(std::string_view reference);

}  // namespace snodo
