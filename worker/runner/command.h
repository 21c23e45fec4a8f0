// Runs one command inside the runner's pod or container.
#pragma once

#include <functional>

#include "common/base/file.h"
#include "worker/link/runner.pb.h"

namespace snodo {

struct CommandHooks {
  // Takes each connection that the command makes to the proxy.
  std::function<void(Fd)> on_connection;
  std::function<bool()> is_cancelled;
  std::function<void(std::string_view)> on_output;
};

// Afterwards every other process is dead, and the temporary folders are empty. So this is only for
// process 1 of a container, and one call at a time.
absl::StatusOr<v1::CommandRun> RunCommand(const link::RunRequest& request,
                                          const CommandHooks& hooks);

}  // namespace snodo
