#include "common/protocol/words.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

namespace snodo {

std::vector<std::string> EnumWords(const google::protobuf::EnumDescriptor& descriptor) {
  const size_t prefix = absl::StripSuffix(descriptor.value(0)->name(), "UNSPECIFIED").size();
  std::vector<std::string> words = {""};
  for (int number = 1; number < descriptor.value_count(); ++number) {
    words.push_back(
        absl::AsciiStrToLower(descriptor.FindValueByNumber(number)->name().substr(prefix)));
  }
  return words;
}

std::optional<int> FindWord(const std::vector<std::string>& words, std::string_view word) {
  for (size_t number = 1; number < words.size(); ++number) {
    if (absl::EqualsIgnoreCase(words[number], absl::StripAsciiWhitespace(word))) return number;
  }
  return std::nullopt;
}

}  // namespace snodo
