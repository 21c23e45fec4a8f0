// Reads an audit log's lines from a file.
#pragma once

#include <string_view>

#include "common/base/file.h"

namespace snodo {

// Without the byte-order mark and white space that an editor may have added.
std::string_view TrimLogLine(std::string_view line);

// Visits each line that is not blank, trimmed, in constant memory. A line that is over the limit
// is the last, and is cut somewhere past it.
absl::Status ReadLogFile(const Path& path, const ByteSink& visit);

}  // namespace snodo
