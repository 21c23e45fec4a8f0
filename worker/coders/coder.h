// Runs whichever coder a step names. Which one it is changes nothing about how its work is read:
// the candidate is what the workspace holds afterwards.
#pragma once

#include "worker/workspace/workspace.h"

namespace snodo {

absl::StatusOr<v1::CoderReport> RunCoder(const v1::CodeWork& work, Workspace& workspace,
                                         StepContext& context);

}  // namespace snodo
