// Reads and edits TOML. It is read into the tree that YAML is, so that MapReader checks both.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/yaml/yaml.h"

namespace snodo::code {

// Null, with an error in `findings`, if `text` cannot be parsed.
YamlPtr ParseToml(std::string_view text, Findings& findings);

// `source` with the string `value` at `key` of `table`, and every other line as it was.
absl::StatusOr<std::string> SetToml(std::string source, const std::vector<std::string>& table,
                                    const std::string& key, const std::string& value);

}  // namespace snodo::code
