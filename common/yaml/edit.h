// Changes one value in a YAML file, leaving every other line, comments included, as it was.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace snodo {

// `text` as a YAML string that no parser reads as anything else.
std::string YamlString(std::string_view text);

// Returns `source` with the value at `keys` set to `value`, which is YAML on one line, or with that
// key removed if there is none. Missing mappings on the way are added. In a list a key is an
// index, and the list's length adds an item.
absl::StatusOr<std::string> EditYaml(std::string_view source, const std::vector<std::string>& keys,
                                     const std::optional<std::string>& value);

// Returns `source` with `texts` added to the list at `keys`, the last of which may be absent. It
// only inserts: every byte of `source` stays, in its order.
absl::StatusOr<std::string> AppendToYamlList(std::string_view source,
                                             const std::vector<std::string>& keys,
                                             const std::vector<std::string>& texts);

}  // namespace snodo
