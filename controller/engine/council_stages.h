// The rules of a deliberation: who speaks in each stage, what they are shown, and what follows.
#pragma once

#include <string>
#include <vector>

#include "snodo/v1/council.pb.h"

namespace snodo {

// By the SHA-256 of the problem, as a number, over the names in sorted order.
std::string ChooseSynthesizer(std::string_view problem, std::vector<std::string> names);

// Those whom the present stage needs, and who have given it no usable statement yet.
std::vector<std::string> YetToSpeak(const v1::Deliberation& deliberation);

v1::DeliberateWork WorkFor(const v1::Deliberation& deliberation, const std::string& name);

// For when everyone has spoken. Moves on to the next stage, or sets the status and the result.
void CloseStage(v1::Deliberation& deliberation);

}  // namespace snodo
