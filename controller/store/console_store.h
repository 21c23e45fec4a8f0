// The web console's sessions and one-time links, and its lists. A `hash` is the SHA-256 of a
// secret.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "controller/store/database.h"
#include "snodo/v1/console_service.pb.h"

namespace snodo {

struct ConsoleSession {
  std::string hash;
  // On a team server the secret then passes for this token, for as long as both last.
  std::string token_id;
  // It is good only for RedeemLink.
  bool is_link = false;
  absl::Duration lifetime;
};

absl::Status SaveConsoleSession(Database& database, const ConsoleSession& session);
// Turns the link into a session. UNAUTHENTICATED if it is unknown, used or too old.
absl::Status RedeemLink(Database& database, const std::string& link_hash, const std::string& hash,
                        absl::Duration lifetime);
// UNAUTHENTICATED unless there is such a session.
absl::Status CheckConsoleSession(Database& database, const std::string& hash);
// With no `hash`, all of them.
absl::Status EndConsoleSessions(Database& database, const std::optional<std::string>& hash);

// With no `ids`, all. Fills in what the database knows.
absl::Status ListConsoleProjects(Database& database,
                                 const std::optional<std::vector<std::string>>& ids,
                                 v1::ListConsoleProjectsResponse& response);

absl::Status ListRecentPlans(Database& database, const v1::ListRecentPlansRequest& request,
                             v1::ListRecentPlansResponse& response);

}  // namespace snodo
