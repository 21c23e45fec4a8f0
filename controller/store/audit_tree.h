// The Merkle tree over each chain. It is kept off the path of appends, and catches up when read.
#pragma once

#include <string>

#include "common/evidence/merkle.h"
#include "controller/store/database.h"

namespace snodo {

// The tree over the whole chain, valid as long as `sql` is. It takes in only events that verify and
// that continue it; otherwise DATA_LOSS. Needs no transaction, and any number may run at once.
absl::StatusOr<TiledTree> CatchUpTree(Sql& sql, const std::string& project_id);

// For a tree that has answered with `damaged` set.
absl::Status DamagedTree();

}  // namespace snodo
