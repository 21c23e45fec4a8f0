#include "controller/store/audit_store.h"

#include <absl/time/clock.h>

#include "common/base/limits.h"
#include "controller/store/sql.h"

namespace snodo {
namespace {

constexpr size_t kPageBytes = 4 * limits::kMiB;

absl::Status NoSuchProject(const std::string& project_id) {
  return NotFound("the controller has no project ", project_id,
                  "; run `snodo init` or a task first");
}

}  // namespace

AuditEvent ProjectEvent(const std::string& type, const Json& fields) {
  AuditEvent event{type, {{"op", type}}};
  event.data.update(fields);
  return event;
}

absl::Status AppendEvents(Sql& sql, const std::string& project_id,
                          const std::vector<AuditEvent>& events) {
  if (events.empty()) return absl::OkStatus();
  const pqxx::result locked = sql.Run(
      "SELECT event_count, hash FROM audit_heads WHERE project_id = $1 FOR UPDATE", project_id);
  if (locked.empty()) return NoSuchProject(project_id);
  const ChainHead start{locked[0][0].as<int64_t>(), ReadText(locked[0][1])};

  ChainHead head = start;
  const absl::Time now = absl::Now();
  std::vector<std::string> lines;
  lines.reserve(events.size());
  for (const AuditEvent& event : events)
    lines.push_back(AppendToChain(head, project_id, now, event));
  const pqxx::result intact =
      sql.Run(R"(
      WITH appended AS (
        INSERT INTO audit_events
        SELECT $1, $2::bigint + place - 1, line FROM unnest($3::text[]) WITH ORDINALITY AS new (line, place)),
      moved AS (UPDATE audit_heads SET event_count = $4, hash = $5 WHERE project_id = $1)
      SELECT $2 = 0 OR EXISTS (
        SELECT FROM audit_events WHERE project_id = $1 AND sequence = $2 - 1 AND right(line, 66) = $6 || '"}'))",
              project_id, start.event_count, lines, head.event_count, head.hash, start.hash);
  if (intact[0][0].as<bool>()) return absl::OkStatus();
  return absl::DataLossError(
      "the audit chain has been altered, so nothing more can be recorded; run `snodo audit "
      "verify`, "
      "and restore the database from a backup");
}

absl::StatusOr<AuditPage> ReadAuditPage(Database& database, const std::string& project_id,
                                        const Page& page) {
  AuditPage result;
  ABSL_RETURN_IF_ERROR(database.Transact([&](Sql& sql) {
    sql.RunScript("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY");
    const pqxx::result head =
        sql.Run("SELECT event_count, hash FROM audit_heads WHERE project_id = $1", project_id);
    if (head.empty()) return NoSuchProject(project_id);
    result.head = {head[0][0].as<int64_t>(), ReadText(head[0][1])};
    size_t bytes = 0;
    for (const auto row :
         sql.Run("SELECT sequence, line FROM audit_events WHERE project_id = $1 AND sequence > $2 "
                 "ORDER BY sequence LIMIT $3",
                 project_id, page.after.value_or(INT64_MIN), page.size)) {
      bytes += result.lines.emplace_back(row[1].view()).size();
      result.next_page_token = page.NextToken(bytes > kPageBytes ? page.size : result.lines.size(),
                                              row[0].as<int64_t>());
      if (bytes > kPageBytes) break;
    }
    return absl::OkStatus();
  }));
  return result;
}

absl::StatusOr<ChainHead> ReadChainHead(Database& database, const std::string& project_id) {
  ABSL_ASSIGN_OR_RETURN(const AuditPage page, ReadAuditPage(database, project_id, Page{}));
  return page.head;
}

}  // namespace snodo
