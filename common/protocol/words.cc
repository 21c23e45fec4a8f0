#include "common/protocol/words.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

namespace snodo {

std::vector<std::string> EnumWords(const google::protobuf::EnumDescriptor& descriptor) {
  const size_t prefix = absl::StripSuffix(descriptor.value(0)->name(), "UNSPECIFIED").size();
  std::vector<std::string> words = {""};
  for (int index = 1; index < descriptor.value_count(); ++index) {
    const google::protobuf::EnumValueDescriptor& value = *descriptor.value(index);
    words.resize(std::max<size_t>(words.size(), value.number() + 1));
    words[value.number()] = absl::AsciiStrToLower(value.name().substr(prefix));
  }
  return words;
}

std::optional<int> FindWord(const std::vector<std::string>& words, std::string_view word) {
  for (size_t number = 1; number < words.size(); ++number) {
    if (!words[number].empty() &&
        absl::EqualsIgnoreCase(words[number], absl::StripAsciiWhitespace(word)))
      return number;
  }
  return std::nullopt;
}

}  // namespace snodo
