// Finds the places that an answer cites, and checks them against the commit.
#pragma once

#include "common/git/repository.h"
#include "snodo/v1/step.pb.h"

namespace snodo {

// Fills in both lists of `answer` from its text. A citation is `path:line`, or the path of a file
// in backticks.
void CheckCitations(const Repository& repository, const std::string& tree, v1::ReconAnswer& answer);

}  // namespace snodo
