#include "controller/store/audit_store.h"

#include <absl/time/clock.h>

#include <cstring>

#include "common/base/limits.h"
#include "controller/store/sql.h"

namespace snodo {
namespace {

constexpr size_t kPageBytes = 4 * limits::kMiB;

absl::Status NoSuchProject(const std::string& project_id) {
  return NotFound("the controller has no project ", project_id,
                  "; run `snodo init` or a task first");
}

absl::StatusOr<ChainHead> HeadIn(const pqxx::result& found, const std::string& project_id) {
  if (found.empty()) return NoSuchProject(project_id);
  return ChainHead{found[0][0].as<int64_t>(), ReadText(found[0][1])};
}

bool Passes(std::string_view line, const std::vector<std::vector<std::string>>& filters) {
  return std::ranges::all_of(filters, [&](const std::vector<std::string>& texts) {
    return std::ranges::any_of(texts, [&](const std::string& text) {
      return memmem(line.data(), line.size(), text.data(), text.size()) != nullptr;
    });
  });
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
  ABSL_ASSIGN_OR_RETURN(const ChainHead start, LockChain(sql, project_id));
  ChainHead end = start;
  const std::vector<std::string> lines = ChainEvents(end, project_id, events);
  if (InsertLines(sql, project_id, start, lines, end)) return absl::OkStatus();
  return absl::DataLossError(
      "the audit chain has been altered, so nothing more can be recorded; run `snodo audit "
      "verify`, "
      "and restore the database from a backup");
}

std::vector<std::string> ChainEvents(ChainHead& head, const std::string& project_id,
                                     const std::vector<AuditEvent>& events) {
  const absl::Time now = absl::Now();
  std::vector<std::string> lines;
  lines.reserve(events.size());
  for (const AuditEvent& event : events)
    lines.push_back(AppendToChain(head, project_id, now, event));
  return lines;
}

bool InsertLines(Sql& sql, const std::string& project_id, const ChainHead& start,
                 const std::vector<std::string>& lines, const ChainHead& end) {
  // No line holds a newline, and one text is much cheaper to send than an array.
  return sql.Run(R"(
      WITH moved AS (
        UPDATE audit_heads SET event_count = $4, hash = $5 WHERE project_id = $1 AND event_count = $2 AND hash = $6
          AND ($2 = 0 OR EXISTS (SELECT FROM audit_events WHERE project_id = $1 AND sequence = $2 - 1 AND strpos(line, $6) > 0))
        RETURNING 1)
      INSERT INTO audit_events SELECT $1, $2 + place - 1, line
      FROM moved, string_to_table($3, E'\n') WITH ORDINALITY AS new (line, place))",
                 project_id, start.event_count, absl::StrJoin(lines, "\n"), end.event_count,
                 end.hash, start.hash)
             .affected_rows() > 0;
}

void ReadLines(Sql& sql, const std::string& project_id, LineQuery& query,
               absl::FunctionRef<void(std::string_view)> visit) {
  const int64_t count = std::min<int64_t>(query.most, query.end - query.start);
  const int64_t first = query.backwards ? query.end - count : query.start;
  // Bounded by numbers rather than by LIMIT, so that no plan reads more than the page.
  const pqxx::result rows = sql.Run(
      "SELECT sequence, line FROM audit_events WHERE project_id = $1 AND sequence >= $2 AND "
      "sequence < $3 ORDER BY sequence",
      project_id, first, first + count);
  int64_t& cursor = query.backwards ? query.end : query.start;
  cursor = query.backwards ? first : first + count;
  size_t bytes = 0;
  for (int i = 0; i < rows.size(); ++i) {
    const auto row = rows[query.backwards ? rows.size() - 1 - i : i];
    if (bytes > kPageBytes) {
      cursor = row[0].as<int64_t>() + (query.backwards ? 1 : 0);
      return;
    }
    const std::string_view line = row[1].view();
    if (!Passes(line, query.filters)) continue;
    bytes += line.size();
    visit(line);
  }
}

absl::StatusOr<AuditPage> ReadAuditPage(Database& database, const std::string& project_id,
                                        const Page& page) {
  AuditPage result;
  ABSL_RETURN_IF_ERROR(database.Transact([&](Sql& sql) -> absl::Status {
    sql.RunScript("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY");
    ABSL_ASSIGN_OR_RETURN(result.head, ReadChainHead(sql, project_id));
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
  return database.Ask<ChainHead>([&](Sql& sql) { return ReadChainHead(sql, project_id); });
}

absl::StatusOr<ChainHead> ReadChainHead(Sql& sql, const std::string& project_id) {
  return HeadIn(
      sql.Run("SELECT event_count, hash FROM audit_heads WHERE project_id = $1", project_id),
      project_id);
}

absl::StatusOr<ChainHead> LockChain(Sql& sql, const std::string& project_id) {
  return HeadIn(
      sql.Run("SELECT event_count, hash FROM audit_heads WHERE project_id = $1 FOR UPDATE",
              project_id),
      project_id);
}

}  // namespace snodo
