// Counts what the database holds, and drops what need not be kept. The audit chain is never
// touched.
#pragma once

#include <absl/time/time.h>

#include <map>
#include <string>

#include "controller/store/database.h"

namespace snodo {

struct Census {
  // By the labels that they need, sorted and with commas between.
  std::map<std::string, int64_t> queued_steps;
  int64_t leased_steps = 0;
  double oldest_queued_seconds = 0;
  int64_t workers = 0;
  int64_t lane_tasks = 0;
  int64_t pending_decisions = 0;
};

absl::StatusOr<Census> TakeCensus(Database& database);

// Lines of tasks' logs. Returns how many it dropped, which is a batch at most.
absl::StatusOr<int64_t> DropOldLogs(Database& database, absl::Duration age);

// Packs that no later pack, open task or integration branch rests on. Returns how many.
absl::StatusOr<int64_t> DropOldPacks(Database& database, absl::Duration age);

}  // namespace snodo
