// Spells JSON as Python's `json.dumps` does, which is what the audit format hashes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/json.h"

namespace snodo {

struct SpelledMember {
  std::string key;
  // JSON, with keys sorted at every depth.
  std::string value;
};

// Parses one JSON object, and sorts and respells its members. INVALID_ARGUMENT if it is not an
// object, or if a key is repeated anywhere in it.
absl::StatusOr<std::vector<SpelledMember>> SpellMembers(std::string_view json);

std::string SpellObject(const std::vector<SpelledMember>& members);

// Appends `value` to `text`, with its keys in the order written.
void SpellJson(const Json& value, std::string& text);

std::string SpellFloat(double value);

}  // namespace snodo
