// Appends events that go with no other change. Those who wait at the same time share one commit.
#pragma once

#include <absl/synchronization/mutex.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/audit/chain.h"
#include "controller/store/database.h"

namespace snodo {

// Thread-safe.
class ChainWriter {
 public:
  explicit ChainWriter(Database& database);
  ~ChainWriter();

  // Returns once `events` are durable, side by side in the chain.
  absl::Status Append(const std::string& project_id, std::vector<AuditEvent> events);

 private:
  class Queue;

  Database& database_;
  absl::Mutex mutex_;
  std::map<std::string, std::unique_ptr<Queue>> queues_;
};

}  // namespace snodo
