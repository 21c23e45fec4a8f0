// What a judge is told.
#pragma once

#include <string>

#include "snodo/v1/step.pb.h"
#include "worker/judges/diff_parts.h"

namespace snodo {

// Holds nothing of the task, so that a provider can cache it.
// All that a judge is told, but for the form of its reply.
std::string JudgeInstructions(const v1::JudgeWork& work);
std::string JudgeSystemPrompt(const v1::JudgeWork& work, bool has_tools);

// `diff` is null before execution.
std::string JudgeRequest(const v1::JudgeWork& work, const std::string& task_id,
                         const DiffParts* diff, size_t part);

// The spec's section of acceptance criteria; empty if it has none.
std::string AcceptanceSection(std::string_view spec);

}  // namespace snodo
