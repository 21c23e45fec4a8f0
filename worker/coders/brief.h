// What a coder is told of its task.
#pragma once

#include <string>

#include "snodo/v1/step.pb.h"

namespace snodo {

// `instructions`, then the facts of the project, as a list. This is the same from task to task, so
// it comes first, where a provider can cache it.
std::string CoderInstructions(std::string_view instructions, const v1::CodeWork& work);
// The task itself, with earlier tasks and attempts.
std::string CoderTask(const v1::CodeWork& work);
// The findings of earlier attempts. Empty if there are none.
std::string EarlierFailures(const v1::CodeWork& work);

}  // namespace snodo
