// How an integration branch, and the plan entries around it, follow from what their tasks do.
#pragma once

#include "common/base/status.h"
#include "snodo/v1/plan.pb.h"

namespace snodo {

// Puts the branch at `commit` of its target, with nothing left to deliver.
void ResetIntegration(v1::Integration& integration, const std::string& commit);

// Adds the task's commit. ABORTED unless the branch is at that commit's parent.
absl::Status AddToIntegration(v1::Integration& integration, const v1::Task& task);

// Whether the task's arrival in its present state changes its plan's integration branch.
bool MovesIntegration(const v1::Task& task);
absl::Status MoveIntegration(v1::Integration& integration, const v1::Task& task);

// Brings `entry` up to date with its task, which was `before`.
void TraceTask(v1::PlanEntry& entry, const v1::Task& before, const v1::Task& task);

}  // namespace snodo
