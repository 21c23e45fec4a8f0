// HTTP headers that a configuration gives as a mapping.
#pragma once

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/yaml/reader.h"

namespace snodo {

inline void CheckHeaders(MapReader headers) {
  static const RE2 kName(R"([\w-]+)");
  for (const YamlEntry& entry : headers.entries()) {
    if (!RE2::FullMatch(entry.key, kName) ||
        !std::ranges::all_of(headers.RequiredText(entry.key), absl::ascii_isprint))
      headers.findings().Error(entry.position,
                               "a header is one line of ASCII; write it as `Name: value`");
  }
}

}  // namespace snodo
