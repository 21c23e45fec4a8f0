// The sandbox for a project's own image: each workspace gets a container, from Docker or Podman.
// The container has no network and, of this machine's files, only snodo's own programs.
#pragma once

#include <memory>
#include <string>

#include "worker/sandbox/sandbox.h"

namespace snodo {

// Commands run in `default_image` unless their settings name another. If it is empty they must, and
// no engine is looked for until then.
std::unique_ptr<Sandbox> MakeContainerSandbox(const std::string& default_image);

}  // namespace snodo
