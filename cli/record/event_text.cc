#include "cli/record/event_text.h"

#include "common/base/text.h"

namespace snodo {

absl::Time TimeOf(const Json& event) {
  absl::Time time;
  absl::ParseTime(absl::RFC3339_full, TextMember(event, "timestamp"), &time, nullptr);
  return time;
}

std::string DetailsOf(const Json& event) {
  std::string details;
  for (const auto& [key, value] : Member(event, "data").items()) {
    if (key == "op" || key == "task_ref" || key == "session_id" || value.empty()) continue;
    const std::string shown = value.is_string() ? value.get<std::string>() : DumpJson(value);
    const bool is_hash = shown.size() >= 40 && std::ranges::all_of(shown, absl::ascii_isxdigit);
    absl::StrAppend(&details, " ", key, "=", is_hash ? shown.substr(0, 10) : FirstLine(shown, 60));
  }
  return details;
}

}  // namespace snodo
