// How a caller says that an agent is making its calls.
#pragma once

namespace snodo {

// A person's call that carries this header counts as that of an agent who acts for them.
inline constexpr const char* kAgentHeader = "snodo-agent";

}  // namespace snodo
