// The checks that relate one part of a protocol to another: WF1 to WF5, modules and tools.
#pragma once

#include "common/protocol/positions.h"
#include "snodo/v1/protocol.pb.h"

namespace snodo {

// The position of `&protocol` itself is that of its policy.
void CheckProtocol(const v1::Protocol& protocol, const Positions& positions, Findings& findings);

}  // namespace snodo
