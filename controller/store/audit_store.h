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

// Adds `lines`, which lead from `start` to `end`, in one statement. Returns false, and changes
// nothing, unless the chain ends at `start`.
bool InsertLines(Sql& sql, const std::string& project_id, const ChainHead& start,
                 const std::vector<std::string>& lines, const ChainHead& end);

// The lines that add `events` at `head`, which is moved past them.
std::vector<std::string> ChainEvents(ChainHead& head, const std::string& project_id,
                                     const std::vector<AuditEvent>& events);

absl::StatusOr<ChainHead> ReadChainHead(Database& database, const std::string& project_id);
absl::StatusOr<ChainHead> ReadChainHead(Sql& sql, const std::string& project_id);
// Also locks the chain until the transaction ends.
absl::StatusOr<ChainHead> LockChain(Sql& sql, const std::string& project_id);

// Lines from `start` up to `end`, as many as fit a message.
struct LineQuery {
  int64_t start = 0;
  int64_t end = 0;
  int most = 2000;
  bool backwards = false;
  // A line must hold one of the texts of each of these.
  std::vector<std::vector<std::string>> filters;
};

// Visits one page, and moves `query` past it. All have been read once its `start` is its `end`.
void ReadLines(Sql& sql, const std::string& project_id, LineQuery& query,
               absl::FunctionRef<void(std::string_view)> visit);

struct AuditPage {
  std::vector<std::string> lines;
  std::string next_page_token;
  ChainHead head;
};

absl::StatusOr<AuditPage> ReadAuditPage(Database& database, const std::string& project_id,
                                        const Page& page);

}  // namespace snodo
