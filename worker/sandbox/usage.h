// Measures a sandbox from outside. Resource limits cannot do this job: they count each process
// apart, do not bind root, and on address space break runtimes that reserve more than they use.
#pragma once

#include <sys/types.h>

#include <cstdint>

namespace snodo {

struct SandboxUsage {
  int processes = 0;
  // Resident, and not backed by a file.
  int64_t memory_bytes = 0;
};

// `init` is the sandbox's first process, as we see it. All zero until it has its own /proc.
SandboxUsage MeasureSandbox(pid_t init);

}  // namespace snodo
