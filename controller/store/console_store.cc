#include "controller/store/console_store.h"

#include "common/client/tokens.h"
#include "common/protocol/words.h"
#include "controller/store/sql.h"

namespace snodo {
namespace {

constexpr int kMaxPlansListed = 100;

}  // namespace

absl::Status SaveConsoleSession(Database& database, const ConsoleSession& session) {
  return database.Query([&](Sql& sql) {
    sql.Run(R"(
        WITH swept AS (DELETE FROM console_sessions WHERE expire_time < now())
        INSERT INTO console_sessions VALUES ($1, $2, $3, now() + make_interval(secs => $4)))",
            session.hash, session.token_id, session.is_link, session.lifetime);
    return absl::OkStatus();
  });
}

absl::Status RedeemLink(Database& database, const std::string& link_hash, const std::string& hash,
                        absl::Duration lifetime) {
  return database.Query([&](Sql& sql) {
    const pqxx::result redeemed = sql.Run(R"(
        UPDATE console_sessions SET hash = $2, is_link = false, expire_time = now() + make_interval(secs => $3)
        WHERE hash = $1 AND is_link AND expire_time > now())",
                                          link_hash, hash, lifetime);
    if (redeemed.affected_rows() == 1) return absl::OkStatus();
    return absl::UnauthenticatedError(
        "that link has been used, or is too old; `snodo dashboard --web` makes another");
  });
}

absl::Status CheckConsoleSession(Database& database, const std::string& hash) {
  return database.Query([&](Sql& sql) {
    const pqxx::result found = sql.Run(
        "SELECT FROM console_sessions WHERE hash = $1 AND NOT is_link AND expire_time > now()",
        hash);
    return found.empty() ? absl::UnauthenticatedError("you are not signed in") : absl::OkStatus();
  });
}

absl::Status EndConsoleSessions(Database& database, const std::optional<std::string>& hash) {
  return database.Query([&](Sql& sql) {
    sql.Run("DELETE FROM console_sessions WHERE hash = coalesce($1, hash)", hash);
    return absl::OkStatus();
  });
}

absl::Status ListConsoleProjects(Database& database,
                                 const std::optional<std::vector<std::string>>& ids,
                                 v1::ListConsoleProjectsResponse& response) {
  return database.Query([&](Sql& sql) {
    for (const auto row :
         sql.Run(R"(
        SELECT id, display_name, (SELECT count(*) FROM tasks WHERE project_id = projects.id AND has_questions)
        FROM projects WHERE ($1 OR id = ANY($2::text[])) AND id <> $3 ORDER BY lower(display_name), id)",
                 !ids.has_value(), ids.value_or(std::vector<std::string>()), kServerProject)) {
      v1::ConsoleProject& project = *response.add_projects();
      project.set_id(ReadText(row[0]));
      project.set_display_name(ReadText(row[1]));
      project.set_pending_count(row[2].as<int>());
    }
    return absl::OkStatus();
  });
}

absl::Status ListRecentPlans(Database& database, const v1::ListRecentPlansRequest& request,
                             v1::ListRecentPlansResponse& response) {
  ABSL_ASSIGN_OR_RETURN(const Page page,
                        Page::Parse(request.page_size(), request.page_token(), kMaxPlansListed));
  return database.Query([&](Sql& sql) {
    const pqxx::result rows = sql.Run(
        "SELECT number, body FROM plans WHERE project_id = $1 AND number < $2 ORDER BY number DESC "
        "LIMIT $3",
        request.project_id(), page.after.value_or(INT64_MAX), page.size);
    for (const auto row : rows) {
      v1::PlanSummary& summary = *response.add_plans();
      v1::Plan& plan = *summary.mutable_plan() = ReadMessage<v1::Plan>(row[1]);
      plan.clear_log();
      plan.clear_settings();
      for (const auto part :
           sql.Run("SELECT body FROM plan_entries WHERE project_id = $1 AND plan = $2",
                   request.project_id(), plan.key())) {
        const auto entry = ReadMessage<v1::PlanEntry>(part[0]);
        if (entry.wave() > 0) ++(*summary.mutable_statuses())[Word(entry.status())];
      }
    }
    response.set_next_page_token(NextToken(page, rows, 0));
    return absl::OkStatus();
  });
}

}  // namespace snodo
