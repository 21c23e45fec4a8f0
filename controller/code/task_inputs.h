// Does the git work that an input needs before the engine can take it. Commits never change, so
// this happens outside the task's transaction.
#pragma once

#include <string>

#include "controller/code/project_code.h"
#include "controller/engine/input.h"

namespace snodo {

// Adds the controller's reading of a coder's commit. If the commit is unusable, the result
// becomes a fault; an error means only that the reading should be tried again.
absl::Status InspectCoderResult(ProjectCode& code, const v1::Task& task,
                                input::StepFinished& finished);

// Re-applies the task's change to `tip`.
absl::StatusOr<input::TipMoved> MoveToTip(ProjectCode& code, const v1::Task& task,
                                          const std::string& tip);

// Makes one commit, on the task's base, of what `source` changes. Fails if that conflicts or is
// empty.
absl::StatusOr<v1::Import> ImportChange(ProjectCode& code, const input::Submit& submit,
                                        const v1::ImportSource& source);

// Brings the task's earlier work over to `retry.launch.base`. If it conflicts there, the task
// keeps its old base.
absl::Status CarryWorkOver(ProjectCode& code, const v1::Task& task, input::Retry& retry);

}  // namespace snodo
