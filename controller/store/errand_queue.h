// Lends each offer that a controller must answer to one controller at a time. A lease only saves
// work: branches move by compare-and-swap, and the engine refuses an answer that comes late.
#pragma once

#include <absl/time/time.h>

#include <vector>

#include "controller/auth/keys.h"
#include "controller/store/database.h"
#include "snodo/v1/task.pb.h"

namespace snodo {

struct Errand {
  v1::Task task;
  v1::RemoteAccess access;
  // 1 on the first try.
  int fence = 0;
};

// Adds, replaces or removes the task's errand.
void SaveErrand(Sql& sql, const v1::Task& before, const v1::Task& task);

// Thread-safe.
class ErrandQueue {
 public:
  ErrandQueue(Database& database, const Keys& keys) : database_(database), keys_(keys) {}

  absl::StatusOr<std::vector<Errand>> Claim(int most, absl::Duration lease_time);
  // Makes the errand free again after `delay`, if this is still its latest lease.
  absl::Status Postpone(const Errand& errand, absl::Duration delay);

 private:
  Database& database_;
  const Keys& keys_;
};

}  // namespace snodo
