// Copies a laptop's chains to a team server. The address and key are `cloud.*` in `config.yml`; the
// rest is in `$SNODO_HOME/cloud.json`.
#pragma once

#include <functional>
#include <string>

#include "cli/checkout/project.h"
#include "cli/local/contexts.h"
#include "common/config/config.h"

namespace snodo {

// An object: `url`, with the `authorities` to trust there; this machine's `name`; and by id under
// `projects`, each one's `copy`, `event_count` and last `error`.
absl::StatusOr<Json> ReadCloudState();
absl::Status ChangeCloudState(const std::function<void(Json&)>& change);

// Refuses the Python snodo's hosted service, and all that is not a team server's address.
absl::StatusOr<ServerContext> CloudServer(const std::string& url, const std::string& key);

// Sends what the copy lacks, and records how that went. Returns how many events were new.
absl::StatusOr<int64_t> SyncChain(const Project& project, const Config& config);

// If syncing is on and the copy lacks any of the chain's `size` events, leaves a process behind to
// send them.
void SyncInBackground(const Project& project, int64_t size);

}  // namespace snodo
