// A task and its parts as JSON, in the shapes that audit events and `--json` share.
#pragma once

#include "common/base/json.h"
#include "snodo/v1/task.pb.h"

namespace snodo {

// The round's verdicts, without those still awaited.
Json VerdictsJson(const v1::Round& round);
// Null if the round was not tallied.
Json TallyJson(const v1::Round& round);
Json ChangeSizeJson(const v1::Change& change);
Json QuestionJson(const v1::PendingDecision& question);

// How a task at rest ended. docs/tasks.md lists the fields.
Json HaltPayload(const v1::Task& task);

}  // namespace snodo
