// Each project's audit chain.
#pragma once

#include <string>
#include <vector>

#include "common/audit/chain.h"
#include "controller/store/database.h"

namespace snodo {

// An event that belongs to no task.
AuditEvent ProjectEvent(const std::string& type, const Json& fields);

// Locks the project's chain until the transaction ends, so do this last. DATA_LOSS if the stored
// chain no longer ends where its head says: a broken chain is not extended.
absl::Status AppendEvents(Sql& sql, const std::string& project_id,
                          const std::vector<AuditEvent>& events);

absl::StatusOr<ChainHead> ReadChainHead(Database& database, const std::string& project_id);

struct AuditPage {
  std::vector<std::string> lines;
  std::string next_page_token;
  ChainHead head;
};

absl::StatusOr<AuditPage> ReadAuditPage(Database& database, const std::string& project_id,
                                        const Page& page);

}  // namespace snodo
