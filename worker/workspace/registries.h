// Finds out where this machine's package managers get their packages, by asking them. That way a
// team's mirror is allowed just as the public registry is.
#pragma once

#include <absl/synchronization/mutex.h>

#include <map>
#include <string>
#include <vector>

#include "worker/sandbox/sandbox.h"

namespace snodo {

// Thread-safe.
class Registries {
 public:
  Registries(const Sandboxes& sandboxes, Path scratch_parent)
      : sandboxes_(sandboxes), scratch_parent_(std::move(scratch_parent)) {}

  // Those registries and `settings.allowed_hosts`, as IsHostAllowed takes them. The tools run with
  // no repository in sight, so a task has no say in the answer.
  std::vector<std::string> AllowedHosts(const v1::SandboxSettings& settings,
                                        const Cancellation& cancellation);

 private:
  absl::StatusOr<std::vector<std::string>> Ask(const v1::SandboxSettings& settings,
                                               const Cancellation& cancellation) const;

  const Sandboxes sandboxes_;
  const Path scratch_parent_;
  absl::Mutex mutex_;
  std::map<std::string, std::vector<std::string>> by_environment_;
};

}  // namespace snodo
