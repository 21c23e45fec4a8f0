// Runs a coder that is somebody else's program, from its description. docs/coders.md is the manual.
#pragma once

#include "worker/workspace/workspace.h"

namespace snodo {

// Adds the coder's sign-in to the workspace's secrets.
absl::StatusOr<v1::CoderReport> RunExternalCoder(const v1::CodeWork& work, Workspace& workspace,
                                                 StepContext& context);

}  // namespace snodo
