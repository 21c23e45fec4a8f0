// Waits for a job, with its log as the call's progress. CANCELLED if the call is.
#pragma once

#include "cli/flow/open_project.h"

namespace snodo::mcp {

// Each returns how things stand when the job ends, or when `timeout` has passed.

// An empty `job_id` means the task's latest job.
absl::StatusOr<v1::Task> AwaitJob(const Client& client, const v1::Task& task,
                                  const std::string& job_id = "",
                                  absl::Duration timeout = absl::InfiniteDuration());
absl::StatusOr<v1::Plan> AwaitRun(const ConnectedProject& open, const v1::Plan& plan,
                                  absl::Duration timeout);

// A plan's run, with the fields that every job's status has.
Json RunStatusJson(const v1::Plan& plan);

}  // namespace snodo::mcp
