// JSON that keeps its keys in the order written, and reads of it that never throw.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "common/base/status.h"

namespace snodo {

using Json = nlohmann::ordered_json;

// INVALID_ARGUMENT if `text` is not JSON, nests too deeply or repeats a key.
absl::StatusOr<Json> ParseJson(std::string_view text);

// ASCII only, so safe on a terminal. Bytes that are not UTF-8 become U+FFFD.
std::string DumpJson(const Json& value, int indent = -1);

// The member `key`; null if there is none or `object` is not one.
const Json& Member(const Json& object, std::string_view key);

// The member `key` if it has that type; otherwise empty or `fallback`.
std::string TextMember(const Json& object, std::string_view key);
int64_t IntMember(const Json& object, std::string_view key, int64_t fallback = 0);

Json TextOrNull(std::string_view text);

template <typename Range>
Json JsonArray(const Range& range) {
  Json array = Json::array();
  for (const auto& item : range) array.push_back(item);
  return array;
}

template <typename Range, typename Convert>
Json JsonArray(const Range& range, Convert convert) {
  Json array = Json::array();
  for (const auto& item : range) array.push_back(convert(item));
  return array;
}

}  // namespace snodo
