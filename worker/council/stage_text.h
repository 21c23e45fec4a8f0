// What a participant is asked in each stage of a deliberation, and how its reply is read. No I/O.
#pragma once

#include <string>

#include "common/base/json.h"
#include "snodo/v1/step.pb.h"

namespace snodo {

std::string StageInstructions(v1::CouncilStage stage);
std::string StageRequest(const v1::DeliberateWork& work);

// INVALID_ARGUMENT, in words for the participant, unless it answers `work` in full.
absl::StatusOr<v1::Statement> ReadStatement(const v1::DeliberateWork& work, const Json& reply);

}  // namespace snodo
