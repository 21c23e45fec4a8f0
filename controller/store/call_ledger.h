// The record of model calls, and the budgets that are kept by it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "controller/engine/budget.h"
#include "controller/store/database.h"
#include "snodo/v1/council.pb.h"
#include "snodo/v1/model_service.pb.h"

namespace snodo {

using ModelCalls = google::protobuf::RepeatedPtrField<v1::ModelCall>;

// Notified when a reserved call of that project is settled.
std::string CallsTopic(const std::string& project_id);

// Reserves the call if it is admitted. One at a time in a project, over all controllers. The budget
// is the stored step's. ABORTED unless the lease is current.
absl::StatusOr<Admission> ReserveCall(Database& database, const v1::ReserveCallRequest& request);

// A call's first settlement stands.
void SettleCalls(Sql& sql, const ModelCalls& calls);
// The same, waking those who wait for a reservation.
absl::Status SettleCallsAndNotify(Database& database, const ModelCalls& calls);

// Adds the recorded calls to each job's usage.
void AddRecordedUsage(Sql& sql, const std::vector<v1::Job*>& jobs);
absl::Status AddRecordedUsage(Database& database, const std::vector<v1::Job*>& jobs);
absl::Status AddRecordedUsage(Database& database, v1::Recon& recon);
void AddRecordedUsage(Sql& sql, v1::Deliberation& deliberation);

// `projects`: nothing stands for all.
absl::StatusOr<v1::SumUsageResponse> SumUsage(
    Database& database, const std::optional<std::vector<std::string>>& projects,
    const v1::SumUsageRequest& request);

}  // namespace snodo
