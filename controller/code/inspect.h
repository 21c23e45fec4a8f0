// What the controller reads from commits for itself, rather than take a worker's word for.
#pragma once

#include <string>

#include "controller/code/project_code.h"
#include "snodo/v1/task_service.pb.h"

namespace snodo {

absl::StatusOr<v1::Base> InspectBase(ProjectCode& code, const std::string& commit,
                                     const v1::Rules& rules, const std::string& subdirectory);

// Compares `commit` with `base`, by default its one parent. OUT_OF_RANGE if the change is past a
// limit.
absl::StatusOr<v1::Change> InspectChange(ProjectCode& code, const std::string& commit,
                                         const v1::Rules& rules, const std::string& subdirectory,
                                         const std::string& base = "");

// The change as judges see it, cut after `max_lines`, and with secrets masked.
absl::Status RenderChange(ProjectCode& code, const v1::Change& change, const v1::Rules& rules,
                          int max_lines, v1::GetTaskDiffResponse& response);

}  // namespace snodo
