// Sessions, which group a mode's tasks, and agents, which remember them.
#pragma once

#include <string>
#include <vector>

#include "controller/store/database.h"
#include "snodo/v1/project_service.pb.h"

namespace snodo {

// The projects that a call may reach; nothing stands for all.
using ProjectScope = std::optional<std::vector<std::string>>;

// Thread-safe. Each change commits with its audit event.
class SessionStore {
 public:
  explicit SessionStore(Database& database) : database_(database) {}

  // The mode's most recently used session; empty if it has none.
  absl::StatusOr<std::string> Latest(const std::string& project_id, const std::string& mode);
  absl::StatusOr<std::string> LatestOrNew(const std::string& project_id, const std::string& mode,
                                          const std::string& project_root);
  // Marks the latest session of every mode `active`; the caller knows which mode is current.
  absl::Status List(const v1::ListSessionsRequest& request, const ProjectScope& scope,
                    v1::ListSessionsResponse& response);
  absl::Status Delete(const v1::DeleteSessionsRequest& request, const ProjectScope& scope,
                      v1::DeleteSessionsResponse& response);

  // Notes on the agent's latest tasks, oldest first.
  absl::StatusOr<std::vector<std::string>> Memory(const std::string& project_id,
                                                  const std::string& mode);
  absl::Status ListAgents(const v1::ListAgentsRequest& request, const ProjectScope& scope,
                          v1::ListAgentsResponse& response);
  // Returns the agent's thread afterwards.
  absl::StatusOr<std::string> StartThread(const v1::StartAgentThreadRequest& request);

 private:
  Database& database_;
};

}  // namespace snodo
