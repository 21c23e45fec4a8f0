// The one routine by which a task changes. It runs the engine, and commits the task's new state,
// its audit events and its steps in one transaction.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "controller/auth/keys.h"
#include "controller/engine/engine.h"
#include "controller/store/database.h"
#include "snodo/v1/worker_service.pb.h"

namespace snodo {

// Who is changing which task, and on what condition.
struct Mutation {
  std::string task_id;
  // If the task has seen this id before, nothing changes.
  std::string request_id;
  std::string person;
  // For the task's steps, in place of any earlier ones.
  std::optional<v1::Credentials> credentials;
  // For a step's result: ABORTED unless this is the step's current lease.
  std::optional<v1::Lease> lease;
  // ABORTED unless that lease has also run out.
  bool lease_must_be_expired = false;
  // Stores what must commit with the change, and may add audit events.
  std::function<absl::Status(Sql&, std::vector<AuditEvent>&)> beside;
};

// Thread-safe.
class TaskStore {
 public:
  // `on_commit` sees each transition after it has been stored.
  TaskStore(Database& database, const Keys& keys,
            std::function<void(const Transition&)> on_commit = nullptr)
      : database_(database), keys_(keys), on_commit_(std::move(on_commit)) {}

  // Returns the task as it then stands.
  absl::StatusOr<v1::Task> Apply(const Mutation& mutation, const input::Any& input);

  // Adds a worker's lines to the log of the task whose lease it holds.
  absl::Status AddProgress(const v1::Lease& lease, const std::vector<std::string>& lines);

  // Fires the timers that are due, and restarts any lane that a crash left without a front.
  absl::Status Sweep();

 private:
  struct Applied {
    Transition transition;
    bool changed = false;
    // A lane that the task has joined or left.
    std::string lane;
  };

  absl::StatusOr<Applied> ApplyIn(Sql& sql, const Mutation& mutation, const input::Any& input);
  absl::Status AdvanceLane(const std::string& lane);

  Database& database_;
  const Keys& keys_;
  std::function<void(const Transition&)> on_commit_;
};

}  // namespace snodo
