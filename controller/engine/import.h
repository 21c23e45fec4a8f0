// Takes a change that was written elsewhere, in place of a coder's.
#pragma once

#include "controller/engine/draft.h"

namespace snodo {

// Makes a new task the carrier of an integration branch. Each part has been judged, so the whole
// meets only the checks that a combination can fail.
void TakeBundle(v1::Task& task, const v1::Integration& integration);
v1::Rules RulesForBundle(v1::Rules rules);

// Puts the imported change before the validators that follow a coder.
void JudgeImport(Draft& draft);

}  // namespace snodo
