// Takes a change that was written elsewhere, in place of a coder's.
#pragma once

#include "controller/engine/draft.h"

namespace snodo {

// Puts the imported change before the validators that follow a coder.
void JudgeImport(Draft& draft);

}  // namespace snodo
