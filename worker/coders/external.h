// Runs a coder that is somebody else's program, from its description. docs/coders.md is the manual.
#pragma once

#include "worker/workspace/workspace.h"

namespace snodo {

// The coder's prompt is its instructions, the hosts that it can reach, and its task.
struct CoderErrand {
  std::string instructions;
  std::string task;
  // What its calls are counted under.
  std::string role = "coder";
};

// Adds the coder's sign-in to the workspace's secrets.
absl::StatusOr<v1::CoderReport> RunExternalCoder(const v1::CodeWork& work,
                                                 const CoderErrand& errand, Workspace& workspace,
                                                 StepContext& context);

}  // namespace snodo
