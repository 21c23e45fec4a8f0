// The git work that a plan's integration branch needs.
#pragma once

#include "controller/code/project_code.h"
#include "controller/engine/input.h"
#include "snodo/v1/plan.pb.h"

namespace snodo {

// Merges the target's tip into the plan's branch. Fails, with the remedy, on a conflict.
absl::Status MergeTarget(ProjectCode& code, v1::Plan& plan, const std::string& target_tip);

// Whether `target_tip` lacks anything that `source` changes.
absl::StatusOr<bool> AddsAnything(ProjectCode& code, const v1::ImportSource& source,
                                  const std::string& target_tip);

// What the carrier `submit` is to deliver. A target branch gets the tasks' own commits if they are
// all that the branch holds, and otherwise one commit, since it takes none that was not tested.
absl::StatusOr<v1::Import> ImportBundle(ProjectCode& code, const input::Submit& submit);

}  // namespace snodo
