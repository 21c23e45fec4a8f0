// Loads and checks a protocol. docs/protocol.md describes the language.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/yaml/yaml.h"
#include "snodo/v1/protocol.pb.h"

namespace snodo {

struct LoadedProtocol {
  // Absent if any finding is an error.
  std::optional<v1::Protocol> protocol;
  Findings findings;
};

LoadedProtocol LoadProtocol(std::string_view source);

// Identifies a protocol version by what it says, so comments and layout play no part.
std::string ProtocolHash(const v1::Protocol& protocol);

}  // namespace snodo
