// Takes git's output apart as it comes, since it can be larger than the memory the CLI should use.
#pragma once

#include <functional>
#include <string>

#include "common/base/file.h"
#include "common/base/limits.h"

namespace snodo {

// Calls `visit` with each record that `end` ends.
inline ByteSink SplitInto(char end, std::function<void(std::string_view)> visit) {
  return [end, visit = std::move(visit), record = std::string()](std::string_view bytes) mutable {
    for (size_t at = 0; (at = bytes.find(end)) != std::string_view::npos; record.clear()) {
      visit(record.append(bytes.substr(0, at)));
      bytes.remove_prefix(at + 1);
    }
    return record.append(bytes).size() <= limits::kChangedFileBytes
               ? absl::OkStatus()
               : OverLimit("git gave a line of over ", limits::kChangedFileBytes, " bytes");
  };
}

}  // namespace snodo
