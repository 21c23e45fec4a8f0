// Values that users give on the command line or standard input.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace snodo {

// `typed`, or for `-` all of standard input, which keeps a secret out of the shell's history.
absl::StatusOr<std::string> ValueOrInput(const std::string& typed);

// The same for a spec, which must be UTF-8.
absl::StatusOr<std::string> ReadSpec(const std::string& typed);

// Words with commas or spaces between.
std::vector<std::string> SplitList(std::string_view text);

}  // namespace snodo
