// What reports on a project's whole history read, besides its audit chain.
#pragma once

#include <absl/time/time.h>

#include <string>
#include <vector>

#include "common/audit/chain.h"
#include "controller/store/database.h"
#include "snodo/v1/insight_service.pb.h"

namespace snodo {

// The next few whole tasks, oldest first, of those that have changed `since`. Moves `cursor`, which
// starts at 0, past them. Empty at the end.
absl::StatusOr<std::vector<v1::Task>> ReadPastTasks(Database& database,
                                                    const std::string& project_id, absl::Time since,
                                                    int64_t& cursor);

// Appends an event that no change of state goes with.
absl::Status RecordEvent(Database& database, const std::string& project_id,
                         const AuditEvent& event);

}  // namespace snodo
