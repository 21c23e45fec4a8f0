// Holds a worker's stream to the controller, and its leases.
#pragma once

#include <absl/synchronization/mutex.h>

#include <atomic>
#include <functional>
#include <list>

#include "common/base/cancellation.h"
#include "common/client/client.h"
#include "worker/service/metrics.h"

namespace snodo {

class Attendant {
 public:
  // Carries out a step and reports it. Each call has its own thread.
  using Carry = std::function<absl::Status(v1::Assignment, const Cancellation&)>;

  // `Run` cancels `halt` when it gives up its steps, and `client` must then cease to retry.
  Attendant(const Client& client, v1::AttendRequest hello, Carry carry, const Cancellation& halt)
      : client_(client), hello_(std::move(hello)), carry_(std::move(carry)), halt_(halt) {}

  // Once `stop` is cancelled, takes no more steps and gives those that it has `drain_time`.
  void Run(const Cancellation& stop, absl::Duration drain_time);

  // Thread-safe.
  WorkerState state() const;

 private:
  struct Running {
    v1::Lease lease;
    Cancellation cancellation;
  };

  void AttendUntilHalted();
  absl::Status Attend();
  absl::Status Take(v1::AttendResponse& news);
  void RenewUntilHalted();
  void Drain(absl::Duration time);
  void ListLeases(google::protobuf::RepeatedPtrField<v1::Lease>& leases) const;

  const Client& client_;
  const v1::AttendRequest hello_;
  const Carry carry_;
  const Cancellation& halt_;
  std::atomic<int> lease_milliseconds_ = 1000;
  std::atomic<bool> connected_ = false;
  std::atomic<bool> refused_ = false;
  std::atomic<bool> draining_ = false;
  mutable absl::Mutex mutex_;
  absl::CondVar step_ended_;
  std::list<Running> running_;
  std::shared_ptr<grpc::ClientContext> stream_;
};

}  // namespace snodo
