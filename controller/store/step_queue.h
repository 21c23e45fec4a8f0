// Lends each step to one worker at a time.
#pragma once

#include <absl/time/time.h>

#include <map>
#include <string>
#include <vector>

#include "controller/auth/keys.h"
#include "controller/store/database.h"
#include "snodo/v1/project_service.pb.h"
#include "snodo/v1/worker_service.pb.h"

namespace snodo {

// Thread-safe. Times are by the database's clock.
class StepQueue {
 public:
  // A step that has been leased this often without a result is given up.
  static constexpr int kMaxLeases = 3;

  StepQueue(Database& database, const Keys& keys, absl::Duration lease_time)
      : database_(database), keys_(keys), lease_time_(lease_time) {}

  absl::Duration lease_time() const { return lease_time_; }

  // Records that the worker is there, renews what it is running, and ends its other leases.
  absl::Status Register(const v1::AttendRequest& worker);

  struct Claimed {
    // Fences by step id, of the leases that it held before.
    std::map<std::string, int64_t> held;
    std::vector<v1::Assignment> assignments;
  };
  // Leases steps that the worker can take, as far as its slots go. Projects take turns.
  absl::StatusOr<Claimed> Claim(const v1::AttendRequest& worker);

  // Skips leases that have passed to another worker.
  absl::Status Renew(const std::string& worker,
                     const google::protobuf::RepeatedPtrField<v1::Lease>& leases);

  // Whether a worker whose name begins with `prefix` holds this lease, or any in that project.
  absl::StatusOr<bool> Holds(const std::string& prefix, const v1::Lease& lease);
  absl::StatusOr<bool> WorksIn(const std::string& prefix, const std::string& project_id);

  // The last leases of steps that have used them all.
  absl::StatusOr<std::vector<v1::Lease>> FindExhausted();

  // ABORTED unless the lease is current.
  absl::Status SaveCheckpoint(const v1::SaveCheckpointRequest& request);
  // Nothing past the last one.
  absl::StatusOr<std::optional<v1::Checkpoint>> ReadCheckpoint(const v1::Lease& lease, int index);

  absl::StatusOr<std::vector<v1::WorkerStatus>> ListWorkers();
  // Whether the task has a step that no live worker has the labels for.
  absl::StatusOr<bool> LacksWorker(const std::string& task_id);

 private:
  Database& database_;
  const Keys& keys_;
  const absl::Duration lease_time_;
};

// For the transaction that changes the step's task, recon or deliberation.
void QueueStep(Sql& sql, const v1::Step& step);
// Removes the step. ABORTED unless the lease is current, and with `only_if_expired` has run out.
absl::Status TakeStep(Sql& sql, const v1::Lease& lease, bool only_if_expired);
absl::Status LeaseGone();

}  // namespace snodo
