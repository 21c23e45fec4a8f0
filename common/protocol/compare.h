// What differs between two protocols, and whether the second may admit more.
#pragma once

#include <string>
#include <vector>

#include "snodo/v1/protocol.pb.h"

namespace snodo {

struct ProtocolChange {
  // Such as `modes[producer].validators: removed security`.
  std::string text;
  // True unless the change is known to admit nothing more. A reworded criterion counts.
  bool loosens = true;
};

std::vector<ProtocolChange> CompareProtocols(const v1::Protocol& before, const v1::Protocol& after);

}  // namespace snodo
