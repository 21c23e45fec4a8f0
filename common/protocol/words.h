// The lower-case words by which files and JSON spell enum values.
//
//   Word(v1::SEVERITY_WARN) == "warn"
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/generated_enum_reflection.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace snodo {

// By number. That of 0, and of a number that is not used, is empty.
std::vector<std::string> EnumWords(const google::protobuf::EnumDescriptor& descriptor);

template <typename Enum>
const std::vector<std::string>& EnumWords() {
  static const std::vector<std::string> kWords =
      EnumWords(*google::protobuf::GetEnumDescriptor<Enum>());
  return kWords;
}

template <typename Enum>
const std::string& Word(Enum value) {
  const std::vector<std::string>& words = EnumWords<Enum>();
  return words[static_cast<size_t>(value) < words.size() ? value : 0];
}

std::optional<int> FindWord(const std::vector<std::string>& words, std::string_view word);

// In any letter case.
template <typename Enum>
std::optional<Enum> ParseWord(std::string_view word) {
  const std::optional<int> number = FindWord(EnumWords<Enum>(), word);
  return number ? std::optional(static_cast<Enum>(*number)) : std::nullopt;
}

}  // namespace snodo
