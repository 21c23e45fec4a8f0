// What the sandboxes that use runners have in common.
#pragma once

#include <absl/synchronization/mutex.h>

#include <map>

#include "worker/remote/runner.h"

namespace snodo {

class RemoteSandbox : public Sandbox {
 public:
  bool has_overlays() const final { return false; }
  // Takes no runner until its first command.
  std::unique_ptr<SandboxSession> NewSession() const final;
  // Asks a runner, once for each image.
  absl::StatusOr<bool> HasProgram(const v1::SandboxSettings& settings, const std::string& program,
                                  const Cancellation& cancellation) const final;

  // One that has been greeted, and has run nothing.
  virtual absl::StatusOr<std::unique_ptr<Runner>> NewRunner(
      const v1::SandboxSettings& settings, const Cancellation& cancellation) const = 0;

 private:
  mutable absl::Mutex mutex_;
  mutable std::map<std::pair<std::string, std::string>, bool> programs_;
};

}  // namespace snodo
