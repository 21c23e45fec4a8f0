// The project's `.snodo/audit.log`. A log that is found there becomes the chain, and on a laptop
// the chain's new events are appended to it. Nothing in the file is ever changed or removed.
#pragma once

#include "cli/checkout/project.h"
#include "cli/record/remote_chain.h"

namespace snodo {

// If the file goes on past the end of the controller's chain, sends the rest. Fails if the file is
// broken and the chain is yet to begin, since beginning would part the two for good.
absl::Status ImportLogFile(const Project& project, const Client& client);

// Appends what the file lacks of the chain's first `size` events. If it cannot, as when the file
// holds another chain, it says so once.
void UpdateLogFile(const Project& project, const Client& client, int64_t size);

}  // namespace snodo
