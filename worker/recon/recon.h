// Work for a model outside any task.
#pragma once

#include "common/git/repository.h"
#include "worker/context/step_context.h"

namespace snodo {

// One agent reads a commit, never a workspace, and answers. If its model fails or says nothing,
// the next takes over.
absl::StatusOr<v1::ReconAnswer> Reconnoitre(const v1::ReconWork& work, const Repository& repository,
                                            StepContext& context);

absl::StatusOr<v1::ReconAnswer> Probe(const v1::ProbeWork& work, StepContext& context);

}  // namespace snodo
