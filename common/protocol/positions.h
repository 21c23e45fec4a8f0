// Where the parts of a protocol stood in its file, for findings made after parsing.
#pragma once

#include <map>

#include "common/yaml/yaml.h"

namespace snodo {

// Keyed by the address of a message, or of a string, within the protocol.
class Positions {
 public:
  void Set(const void* part, Position position) { positions_[part] = position; }
  Position Of(const void* part) const {
    const auto found = positions_.find(part);
    return found == positions_.end() ? Position{} : found->second;
  }

 private:
  std::map<const void*, Position> positions_;
};

}  // namespace snodo
