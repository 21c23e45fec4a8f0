// Puts a survey's doubtful modules to a model, and takes its answer.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "cli/inspect/survey.h"

namespace snodo {

// Empty if there is no doubt.
std::string BoundaryQuestion(const Survey& survey);

// Settles each doubt for which `answer` has one verdict that cites one of `real_files`. What it
// says is no module leaves the survey's list.
void TakeJudgements(std::string_view answer, const std::set<std::string>& real_files,
                    Survey& survey);

}  // namespace snodo
