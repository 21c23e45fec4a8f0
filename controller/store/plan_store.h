// Plans, their entries and their integration branches.
#pragma once

#include <string>
#include <vector>

#include "controller/auth/keys.h"
#include "controller/engine/plan_start.h"
#include "controller/store/database.h"

namespace snodo {

struct PlanId {
  // Notified when a task of the plan starts or comes to rest, and when the plan itself moves.
  std::string Topic() const;
  // Notified at every change that a person might watch.
  std::string WatchTopic() const { return Topic() + " detail"; }

  std::string project_id;
  std::string key;
};

// Keeps the task's entry and integration branch in step with it, in the task's transaction.
absl::Status TracePlanTask(Sql& sql, const v1::Task& before, const v1::Task& task);

// Stores a move, less its audit events. ABORTED if it was decided on a plan that has changed since.
absl::Status SavePlanMove(Sql& sql, const v1::Plan& before, const PlanMove& move);

// Thread-safe. Each change commits with its audit events.
class PlanStore {
 public:
  PlanStore(Database& database, const Keys& keys) : database_(database), keys_(keys) {}

  // Does nothing if the plan is running, or has had this run.
  absl::Status Begin(const PlanLaunch& launch);
  absl::Status Commit(const v1::Plan& before, const PlanMove& move);
  absl::Status Delete(const PlanId& id, const std::string& person);

  // `id.key` may also be the id of its latest run. Entries come without their specs.
  absl::StatusOr<v1::Plan> Read(const PlanId& id);
  absl::Status List(const v1::ListPlansRequest& request, v1::ListPlansResponse& response);
  absl::StatusOr<std::vector<PlanId>> ListRunning();
  absl::StatusOr<std::string> ReadSpec(const PlanId& id, const std::string& entry);
  absl::StatusOr<v1::Credentials> ReadCredentials(const PlanId& id);
  absl::StatusOr<v1::Integration> ReadIntegration(const std::string& project_id,
                                                  const std::string& branch);

 private:
  Database& database_;
  const Keys& keys_;
};

}  // namespace snodo
