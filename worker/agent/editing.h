// Exact edits.
#pragma once

#include <string>

#include "common/base/status.h"

namespace snodo {

// `contents` with `old_text` replaced, and every other byte as it was. The error for a miss shows
// the lines that were most likely meant.
absl::StatusOr<std::string> ReplaceText(const std::string& contents, std::string old_text,
                                        std::string new_text, bool replace_all);

}  // namespace snodo
