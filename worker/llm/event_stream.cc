#include "worker/llm/event_stream.h"

#include <absl/strings/strip.h>

namespace snodo {

absl::Status EventStream::Feed(std::string_view bytes) {
  while (!bytes.empty()) {
    // CR LF is one line end, even when it is split between two pieces.
    if (std::exchange(after_return_, false) && absl::ConsumePrefix(&bytes, "\n")) continue;
    const size_t end = bytes.find_first_of("\r\n");
    line_.append(bytes.substr(0, end));
    if (end == std::string_view::npos) break;
    after_return_ = bytes[end] == '\r';
    bytes.remove_prefix(end + 1);
    ABSL_RETURN_IF_ERROR(EndLine());
  }
  return absl::OkStatus();
}

absl::Status EventStream::EndLine() {
  const std::string line = std::exchange(line_, "");
  if (std::string_view value = line; absl::ConsumePrefix(&value, "data:")) {
    absl::StrAppend(&data_, data_.empty() ? "" : "\n", absl::StripPrefix(value, " "));
  }
  return line.empty() && !data_.empty() ? on_event_(std::exchange(data_, "")) : absl::OkStatus();
}

}  // namespace snodo
