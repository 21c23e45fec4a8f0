// Decides whether what a command made from some of a tree's files holds for another tree.
#pragma once

#include <string>

#include "common/git/repository.h"
#include "worker/sandbox/read_watch.h"

namespace snodo {

// Differs if one of `inputs` does, or if a file has come or gone beside a source file among them.
absl::StatusOr<std::string> Fingerprint(const Repository& repository, const std::string& tree,
                                        const Inputs& inputs);

}  // namespace snodo
