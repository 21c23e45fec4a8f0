// Finds out whether a pod's network policy is in force. A cluster whose network plugin lacks the
// feature accepts the policy, and ignores it.
#pragma once

#include <string>

#include "common/base/status.h"

namespace snodo {

// OK once a connection to this server, which is known to listen, fails. It allows a while, since a
// plugin may apply the policy after the pod has started.
absl::Status AwaitIsolation(const std::string& host, const std::string& port);

}  // namespace snodo
