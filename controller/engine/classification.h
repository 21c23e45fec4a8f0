// Sorts tasks into kinds and waves. No other part of a task waits for this.
#pragma once

#include "controller/engine/draft.h"

namespace snodo {

// Does nothing for a run that makes no model calls.
void StartClassifier(Draft& draft);
void OnClassifierFinished(Draft& draft, const v1::StepResult& result);

}  // namespace snodo
