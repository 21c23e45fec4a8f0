// A lane is the queue of passed tasks for one branch. Each is checked on top of those ahead of it
// while they are still being checked, so a lane of sound changes takes about one test run.
//
// Nothing that is found behind the front is final, since those ahead may yet drop out. A task that
// fails there is only set aside: those behind are built without it, and it is judged at its turn.
#pragma once

#include <optional>
#include <vector>

#include "controller/engine/draft.h"

namespace snodo {

// How many of a lane's tasks are worked on at once.
inline constexpr int kLaneDepth = 32;

struct Rebuild {
  const v1::Task* task;
  const v1::Task* behind;
};

// The first task of `lane` that is not built on the one ahead of it. `lane` is in order.
std::optional<Rebuild> NextRebuild(const std::vector<v1::Task>& lane);

// Whether `ahead` has landed as the commit that `task` was built on.
bool IsFoundedOn(const v1::Task& task, const v1::Task& ahead);

// If the task is behind another, sets it aside and returns true.
bool SetAsideIfSpeculative(Draft& draft, const std::string& why);

// Goes back to the change as it was judged.
void DropSpeculation(Draft& draft);

absl::Status Handle(Draft& draft, const input::Speculate& input);

}  // namespace snodo
