// The one routine by which a deliberation changes, as task_store.h is for a task.
#pragma once

#include <optional>
#include <string>

#include "controller/engine/council.h"
#include "controller/store/task_store.h"
#include "snodo/v1/council_service.pb.h"

namespace snodo {

// Thread-safe. A deliberation's topic is its id. Its lock comes after a task's.
class CouncilStore {
 public:
  CouncilStore(Database& database, const Keys& keys, TaskStore& tasks)
      : database_(database), keys_(keys), tasks_(tasks) {}

  // The mutation's `task_id` is the deliberation's id.
  absl::Status Apply(const Mutation& mutation, const input::ForCouncil& input);
  // The same, within the caller's transaction. Returns the events, for the caller to append last.
  absl::StatusOr<CouncilTransition> ApplyIn(Sql& sql, const Mutation& mutation,
                                            const input::ForCouncil& input);

  // With its usage, and without its settings.
  absl::StatusOr<v1::Deliberation> Read(const std::string& project_id, const std::string& id);
  absl::Status List(const v1::ListDeliberationsRequest& request,
                    v1::ListDeliberationsResponse& response);
  absl::StatusOr<v1::Statement> ReadStatement(const std::string& id, int index);

  // Ends those whose time is up, and hands over advice that a crash has left behind.
  absl::Status Sweep();

 private:
  absl::Status HandOverAdvice(const v1::Deliberation& deliberation);

  Database& database_;
  const Keys& keys_;
  TaskStore& tasks_;
};

}  // namespace snodo
