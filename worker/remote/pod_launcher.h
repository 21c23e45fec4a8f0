// Starts runner pods, and sees to it that none is left behind.
#pragma once

#include <absl/synchronization/mutex.h>

#include <set>

#include "worker/remote/kubernetes.h"
#include "worker/remote/pods.h"
#include "worker/remote/runner.h"
#include "worker/remote/runner_pod.h"

namespace snodo {

// Thread-safe. Must outlive its runners.
class PodLauncher {
 public:
  // `settings` are those of `options`, parsed. Runners know the worker by `identity`.
  PodLauncher(PodApi api, PodOptions options, Json settings, TlsIdentity identity)
      : api_(std::move(api)),
        options_(std::move(options)),
        settings_(std::move(settings)),
        identity_(std::move(identity)) {}

  // Whether the API would take a runner pod from us.
  absl::Status Rehearse() const;

  // The pod is deleted with the runner, or at once after an error.
  absl::StatusOr<std::unique_ptr<Runner>> Launch(const Cancellation& cancellation);

  // Deletes the pods that no worker will: ours that we do not hold, and any worker's that have
  // ended or never started. A runner ends by itself when its worker is gone.
  absl::Status Sweep(const Cancellation& cancellation);

 private:
  absl::StatusOr<RunnerPod> Plan() const;
  absl::Status Create(const RunnerPod& pod, absl::Time deadline,
                      const Cancellation& cancellation) const;
  // Connected to the pod's runner.
  absl::StatusOr<std::shared_ptr<grpc::Channel>> AwaitChannel(
      const RunnerPod& pod, absl::Time deadline, const Cancellation& cancellation) const;
  void Release(const std::string& name);

  const PodApi api_;
  const PodOptions options_;
  const Json settings_;
  const TlsIdentity identity_;
  absl::Mutex mutex_;
  std::set<std::string> held_;
};

}  // namespace snodo
