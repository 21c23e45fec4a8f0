// What reports on a project's whole history read, besides its audit chain.
#pragma once

#include <absl/time/time.h>

#include <string>
#include <vector>

#include "controller/store/database.h"
#include "snodo/v1/insight_service.pb.h"

namespace snodo {

// The next few whole tasks, oldest first, of those that have changed `since`. Moves `cursor`, which
// starts at 0, past them. Empty at the end.
absl::StatusOr<std::vector<v1::Task>> ReadPastTasks(Database& database,
                                                    const std::string& project_id, absl::Time since,
                                                    int64_t& cursor);

}  // namespace snodo
