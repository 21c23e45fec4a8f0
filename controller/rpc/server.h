// Runs a controller.
#pragma once

#include <absl/time/time.h>

#include <string>

#include "common/base/cancellation.h"
#include "common/base/file.h"

namespace snodo {

struct ServerOptions {
  // A libpq connection string.
  std::string database;
  Path socket;
  Path key_folder;
  Path cache_folder;
  std::string token_secret;
  absl::Duration lease_time;
  // Stop after this long with no work and no call from a person.
  absl::Duration idle_time;
};

// Returns when `stop` is cancelled, or when idle. Sets the process's umask.
absl::Status RunServer(const ServerOptions& options, const Cancellation& stop);

}  // namespace snodo
