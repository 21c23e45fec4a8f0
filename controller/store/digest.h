// What makes a long history quick to read: which events are each task's, how jobs ended, and each
// past day's model calls. It follows the audit chain and the ledger, and is off the path of both.
#pragma once

#include <string>
#include <vector>

#include "controller/store/database.h"
#include "snodo/v1/console_service.pb.h"

namespace snodo {

// Takes in one more stretch of the chain, and returns how many events it then lacks. Any number may
// run at once.
absl::StatusOr<int64_t> AdvanceDigest(Database& database, const std::string& project_id);

// The projects whose digest lacks events.
absl::StatusOr<std::vector<std::string>> ListStaleDigests(Database& database);

absl::Status ReadTrends(Database& database, const v1::GetTrendsRequest& request,
                        v1::GetTrendsResponse& response);

}  // namespace snodo
