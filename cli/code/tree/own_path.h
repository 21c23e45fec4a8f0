// Keeps what a sandboxed command can write off the PATH of the programs that run outside it.
#pragma once

#include "cli/code/tree/place.h"

namespace snodo::code {

// Drops from this process's PATH the entries that are relative, or that lead into or through the
// tree or a worktree of ours. Sandboxes keep them. Call it before any thread starts.
void NarrowOwnPath(const Place& place);

}  // namespace snodo::code
