// Takes one leased step from its assignment to its report.
#pragma once

#include "common/client/client.h"
#include "worker/service/metrics.h"
#include "worker/steps/executor.h"

namespace snodo {

// Thread-safe.
struct Carrier {
  absl::Status Carry(v1::Assignment assignment, const Cancellation& cancellation) const;

  const Client& client;
  Executor& executor;
  WorkerMetrics& metrics;
  std::string worker_name;
  Path scratch_folder;
  // This machine's, for steps that set `worker_toolchains`.
  v1::SandboxSettings toolchains;
  // Cancelled when the worker gives up all its steps.
  const Cancellation& halt;
};

}  // namespace snodo
