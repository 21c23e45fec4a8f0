#include "cli/shell/input.h"

#include <unistd.h>

#include "cli/shell/terminal.h"
#include "common/base/file.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo {

absl::StatusOr<std::string> ValueOrInput(const std::string& typed) {
  if (typed != "-") return CleanText(typed);
  if (IsInteractive()) PrintError("Paste it, then press Enter and Ctrl-D");
  std::string text;
  ABSL_RETURN_IF_ERROR(ReadAll(STDIN_FILENO, [&](std::string_view bytes) {
    return text.append(bytes).size() <= limits::kSpecBytes
               ? absl::OkStatus()
               : OverLimit("the input is over the limit of ", limits::kSpecBytes, " bytes");
  }));
  if (CleanText(text).empty() || !IsUtf8(text))
    return InvalidArgument("standard input is empty, or is not UTF-8 text");
  return CleanText(text);
}

absl::StatusOr<std::string> ReadSpec(const std::string& typed) {
  ABSL_ASSIGN_OR_RETURN(std::string text, ValueOrInput(typed));
  if (!IsUtf8(text)) return InvalidArgument("the spec is not UTF-8; save it as UTF-8");
  return text;
}

std::vector<std::string> SplitList(std::string_view text) {
  return absl::StrSplit(text, absl::ByAnyChar(", "), absl::SkipEmpty());
}

}  // namespace snodo
