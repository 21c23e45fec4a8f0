// A team server's projects, who has access to them, and its settings.
#pragma once

#include <string>

#include "common/config/config.h"
#include "controller/auth/keys.h"
#include "controller/store/database.h"
#include "snodo/v1/admin_service.pb.h"

namespace snodo {

// Thread-safe. Each change commits with its audit event; `by` is who made it.
class TeamStore {
 public:
  TeamStore(Database& database, const Keys& keys) : database_(database), keys_(keys) {}

  // Whoever adds a project administers it.
  absl::Status SaveProject(const v1::TeamProject& project, const std::string& by);
  absl::Status ListProjects(const v1::ListProjectsRequest& request,
                            v1::ListProjectsResponse& response);
  absl::Status SetGrant(const v1::Grant& grant, const std::string& by);
  absl::Status ListGrants(const v1::ListGrantsRequest& request, v1::ListGrantsResponse& response);

  absl::StatusOr<Config> ReadSettings();
  // All of them or none.
  absl::Status ChangeSettings(const v1::ChangeSettingsRequest& request, const std::string& by);

 private:
  Database& database_;
  const Keys& keys_;
};

// The server's settings, within a transaction.
absl::StatusOr<Config> ReadTeamSettings(Sql& sql, const Keys& keys);

}  // namespace snodo
