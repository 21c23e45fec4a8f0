// SHA-256 as bytes, for paths that take millions of them.
#pragma once

#include <array>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace snodo {

struct Hash {
  // Of the parts, one after another.
  static Hash Of(std::initializer_list<std::string_view> parts);
  // Nothing unless there are 32.
  static std::optional<Hash> FromBytes(std::string_view bytes);

  std::string_view view() const { return {bytes.data(), bytes.size()}; }
  bool operator==(const Hash&) const = default;

  std::array<char, 32> bytes{};
};

}  // namespace snodo
