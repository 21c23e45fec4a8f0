// What the engine tries by itself before it stops: rewriting a spec, and fixing a change.
#pragma once

#include <optional>

#include "controller/engine/draft.h"

namespace snodo {

// Counts a pass through the gate, and halts (returning false) past the limit.
bool CountIteration(Draft& draft);

// Returns false if the proposal's round calls for no rewrite.
bool StartRewrite(Draft& draft);
void OnRewriteFinished(Draft& draft, const v1::StepResult& result);

// Acts on a change that failed its round. If no fix is tried, returns the cause to halt with in
// case a blocker is left.
std::optional<v1::HaltCause> StartFix(Draft& draft);

// The same for a change that fails, or conflicts, on its branch's new tip, which becomes the task's
// base. The second returns whether it has dealt with the conflict.
std::optional<v1::HaltCause> StartFixOnNewTip(Draft& draft);
bool StartFixOfConflict(Draft& draft, const input::TipMoved& moved);

// A fix that arrives back at a blocked tree is not judged again, or a flaky test would let it land.
bool HaltIfBlockedBefore(Draft& draft);

}  // namespace snodo
