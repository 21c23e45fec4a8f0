// The formats of MCP clients' settings files. An edit leaves every byte outside its entry as it
// was.
#pragma once

#include "common/base/json.h"

namespace snodo {

struct ConfigFormat {
  // The whole file. An empty one is an empty object.
  absl::StatusOr<Json> (*read)(std::string_view text);
  // Sets the entry `name` of the table `section` at the top, or with null removes one that is
  // there. `text` is one that `read` takes for an object.
  absl::StatusOr<std::string> (*edit)(std::string_view text, const std::string& section,
                                      const std::string& name, const Json& entry);
};

// With comments and trailing commas, as VS Code allows.
extern const ConfigFormat kJsonFormat;
extern const ConfigFormat kTomlFormat;

// What `text` ends its lines with.
inline std::string_view LineEndOf(std::string_view text) {
  return text.find("\r\n") == std::string_view::npos ? "\n" : "\r\n";
}

}  // namespace snodo
