// What both ends of a connection know of tokens and limits.
#pragma once

#include <string>
#include <string_view>

#include "common/base/digest.h"

namespace snodo {

// Begins the message of a RESOURCE_EXHAUSTED that waiting will cure.
inline constexpr std::string_view kSlowDown = "slow down: ";

// The audit chain of a team server's own administration.
inline constexpr std::string_view kServerProject = "snodo:server";

// A server stores only its SHA-256. The prefix lets scanners find one that has leaked.
inline std::string NewTokenSecret() { return "snodo_" + RandomHex(64); }

}  // namespace snodo
