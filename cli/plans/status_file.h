// A plan's `status.json`. Writes are atomic, and keep the fields that snodo does not know.
#pragma once

#include <functional>

#include "common/base/file.h"
#include "common/base/json.h"
#include "snodo/v1/plan.pb.h"

namespace snodo {

// With `tasks` an object of objects, whatever short form the file uses.
absl::StatusOr<Json> ReadStatusFile(const Path& plan_folder);

// Writes only if `change` alters it. Commands that do this at once take turns.
absl::Status ChangeStatusFile(const Path& plan_folder,
                              const std::function<absl::Status(Json&)>& change);

// Fills in what one of `tasks` says of `entry`. A null record is that of a pending task.
absl::Status ReadRecord(const Json& record, v1::PlanEntry& entry);

// Records what the controller knows of the tasks, where that is news.
absl::Status SaveProgress(const Path& plan_folder, const std::vector<v1::PlanEntry>& tasks,
                          const v1::Plan& held);

}  // namespace snodo
