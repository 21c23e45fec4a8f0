// Sets up the sandbox that a worker's flags ask for.
#pragma once

#include "worker/sandbox/sandbox.h"
#include "worker/service/worker.h"

namespace snodo {

struct Confinement {
  Sandboxes sandboxes() const { return {*sandbox, containers ? *containers : *sandbox}; }

  // Shows nothing of the worker's own folder, socket, token or keys.
  std::unique_ptr<Sandbox> sandbox;
  // Null unless `sandbox` cannot run images.
  std::unique_ptr<Sandbox> containers;
  // The mounts and variables that make this machine's toolchains work in it.
  v1::SandboxSettings toolchains;
};

// `folder` is the worker's data folder, with links resolved. A sandbox that does not work is
// logged, and is no error.
absl::StatusOr<Confinement> Confine(const WorkerOptions& options, const std::string& name,
                                    const Path& folder);

}  // namespace snodo
