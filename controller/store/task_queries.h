// Reads tasks, their jobs and their logs.
#pragma once

#include <string>

#include "controller/store/database.h"
#include "snodo/v1/task_service.pb.h"

namespace snodo {

// `id` names a task or one of its jobs.
absl::StatusOr<v1::Task> ReadTask(Database& database, const std::string& id);
// The same, but empty if there is none.
absl::StatusOr<v1::Task> FindTask(Database& database, const std::string& id);

absl::Status ListTasks(Database& database, const v1::ListTasksRequest& request,
                       v1::ListTasksResponse& response);
absl::Status ListJobs(Database& database, const v1::ListJobsRequest& request,
                      v1::ListJobsResponse& response);

// The first `depth` tasks of each lane that has at least `least_length`, in order. An empty
// `project_id` means every project.
absl::StatusOr<std::vector<std::vector<v1::Task>>> ReadLanes(Database& database,
                                                             const std::string& project_id,
                                                             int depth, int least_length);
absl::Status ListLanes(Database& database, const v1::ListLanesRequest& request,
                       v1::ListLanesResponse& response);

// A page of the log after `cursor`. The task comes with the last page, if it is past `revision`.
absl::StatusOr<v1::WatchTaskResponse> ReadNews(Database& database, const std::string& task_id,
                                               int64_t cursor, int64_t revision);

// How many of the submitter's tasks are at work.
absl::StatusOr<int> CountBusyTasks(Database& database, const std::string& submitter);

// Whether any task or plan is at work.
absl::StatusOr<bool> HasWorkInHand(Database& database);

}  // namespace snodo
