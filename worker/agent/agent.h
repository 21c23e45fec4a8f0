// The agent loop as a task's step runs it.
//
// Each reply, and each turn's results with the files as they then stood, goes into the step's
// journal. A later lease replays those, and carries on. It runs no call that was under way,
// but tells the model that it was interrupted.
#pragma once

#include <string>
#include <vector>

#include "worker/agent/tool.h"
#include "worker/workspace/workspace.h"

namespace snodo {

struct AgentTask {
  const v1::ModelSettings& model;
  std::string system;
  std::string request;
  std::vector<Tool> tools;
  absl::Time deadline;
  // What the workspace was opened on.
  std::string start_commit;
};

// Running out of turns or time is a report, not an error: the work so far still counts.
absl::StatusOr<v1::CoderReport> RunAgent(const AgentTask& task, Workspace& workspace,
                                         StepContext& context);

}  // namespace snodo
