#include "common/audit/log_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <fcntl.h>

#include "common/base/limits.h"

namespace snodo {

std::string_view TrimLogLine(std::string_view line) {
  return absl::StripAsciiWhitespace(absl::StripPrefix(line, "\xEF\xBB\xBF"));
}

absl::Status ReadLogFile(const Path& path, const ByteSink& visit) {
  ABSL_ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_RDONLY));
  std::string line;
  absl::Status visited;
  const auto take = [&] {
    if (const std::string_view event = TrimLogLine(line); !event.empty()) visited = visit(event);
    return visited;
  };
  const absl::Status read = ReadAll(file.get(), [&](std::string_view bytes) -> absl::Status {
    for (size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos; line.clear()) {
      line.append(bytes.substr(0, end));
      ABSL_RETURN_IF_ERROR(take());
      bytes.remove_prefix(end + 1);
    }
    if (line.append(bytes).size() <= limits::kAuditLineBytes) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(take());
    return OverLimit("a line is over ", limits::kAuditLineBytes, " bytes");
  });
  ABSL_RETURN_IF_ERROR(visited);
  return read.ok() ? take() : Annotate(read, path.native());
}

}  // namespace snodo
