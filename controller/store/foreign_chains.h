// Chains whose events were written elsewhere: a log that is imported, and the copies that a team
// server keeps of laptops' chains.
#pragma once

#include <string>

#include "common/audit/chain.h"
#include "controller/store/database.h"
#include "snodo/v1/evidence_service.pb.h"

namespace snodo {

// The id under which the project's chain, or a copy, is stored. NOT_FOUND lists the copies.
absl::StatusOr<std::string> FindChain(Database& database, const std::string& project_id,
                                      const std::string& copy);

// These two verify `part`, add what is new of it, and return where the chain then ends. A part that
// does not continue the chain is FAILED_PRECONDITION. One with no lines changes nothing.
absl::StatusOr<ChainHead> ExtendCopy(Database& database, const std::string& project_id,
                                     const std::string& copy, const v1::LogPart& part);
// Creates the project if it is new. With `only_if_unused`, refuses one that has a protocol.
absl::StatusOr<ChainHead> ImportPart(Database& database, const std::string& project_id,
                                     const v1::LogPart& part, bool only_if_unused);

}  // namespace snodo
