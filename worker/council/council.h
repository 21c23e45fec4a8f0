// The steps of a council's participant.
#pragma once

#include "worker/workspace/workspaces.h"

namespace snodo {

// A participant that gives no usable reply makes a statement with `error`, so that what was asked
// and answered is kept. The step itself fails only for what is not the participant's fault.
absl::StatusOr<v1::Statement> Deliberate(const v1::DeliberateWork& work, Repository& repository,
                                         Workspaces& workspaces, StepContext& context);

// Judges a change as `work.reviewer`.
absl::StatusOr<v1::Verdict> ReviewChange(const v1::JudgeWork& work, Repository& repository,
                                         Workspaces& workspaces, StepContext& context);

}  // namespace snodo
