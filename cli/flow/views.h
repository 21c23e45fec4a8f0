// Tasks and jobs as several commands show them.
#pragma once

#include <string>

#include "cli/flow/open_project.h"
#include "cli/flow/usage.h"
#include "cli/shell/command.h"

namespace snodo {

// RFC 3339 in UTC; null if it is not set.
Json TimeJson(const google::protobuf::Timestamp& time);

// `id` is the job's, or its first digits. A task's id gives its latest job.
const v1::Job& FindJob(const v1::Task& task, std::string_view id);

// So far, if it is still running.
absl::Duration Elapsed(const v1::Job& job);
Json JobJson(const v1::Job& job);
Json GrantJson(const v1::Grant& grant);

// Of a task in a lane.
std::string WhyWaiting(const v1::Task& task);

// The task's change, with a last line that says how to see what was cut.
absl::StatusOr<v1::GetTaskDiffResponse> FetchDiff(const Client& client, const v1::Task& task,
                                                  int max_lines);

// Newest first, until `visit` returns false.
absl::Status ForEachTask(const ConnectedProject& open, v1::ListTasksRequest request,
                         const std::function<bool(const v1::Task&)>& visit);
absl::Status ForEachJob(const ConnectedProject& open,
                        const std::function<bool(const v1::Job&)>& visit);

// `--limit`, and whether a list of `shown` rows has reached it.
Option LimitOption();
bool IsFull(const Args& args, size_t shown);

}  // namespace snodo
