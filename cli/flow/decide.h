// Makes a person's decision, with what the task needs in order to go on.
#pragma once

#include "cli/flow/open_project.h"

namespace snodo {

// Adds the caller's settings and keys to `request`, as far as what follows needs them. Returns the
// task as it then stands.
absl::StatusOr<v1::Task> SendDecision(const ConnectedProject& open, const v1::Task& task,
                                      v1::DecideTaskRequest request);

}  // namespace snodo
