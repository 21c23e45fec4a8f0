#include "controller/store/session_store.h"

#include <absl/strings/ascii.h>
#include <absl/time/clock.h>

#include "common/base/digest.h"
#include "common/task/task.h"
#include "controller/store/audit_store.h"
#include "controller/store/sql.h"

namespace snodo {
namespace {

constexpr int kSessionsInPage = 500;
constexpr int kNotesRemembered = 8;

std::vector<std::string> Ids(const ProjectScope& scope) {
  return scope.value_or(std::vector<std::string>());
}

std::string LatestIn(Sql& sql, const std::string& project_id, const std::string& mode) {
  const pqxx::result found = sql.Run(
      "SELECT id FROM sessions WHERE project_id = $1 AND mode = $2 ORDER BY update_time DESC LIMIT "
      "1",
      project_id, mode);
  return found.empty() ? "" : ReadText(found[0][0]);
}

std::string NewSessionId(std::string mode) {
  std::erase_if(mode, [](char c) { return !absl::ascii_isalnum(c); });
  return absl::StrCat("sess_", absl::FormatTime("%Y%m%d", absl::Now(), absl::UTCTimeZone()), "_",
                      mode == "reviewer" ? "rev" : mode.substr(0, 4), "_", RandomHex(6));
}

std::vector<std::string> NotesIn(Sql& sql, const std::string& project_id, const std::string& mode) {
  std::vector<std::string> notes;
  for (const auto row : sql.Run(R"(
      SELECT note FROM agent_notes WHERE thread_id = (SELECT thread_id FROM agents WHERE project_id = $1 AND mode = $2)
      ORDER BY number DESC LIMIT $3)",
                                project_id, mode, kNotesRemembered)) {
    notes.insert(notes.begin(), ReadText(row[0]));
  }
  return notes;
}

}  // namespace

absl::StatusOr<std::string> SessionStore::Latest(const std::string& project_id,
                                                 const std::string& mode) {
  std::string id;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    id = LatestIn(sql, project_id, mode);
    return absl::OkStatus();
  }));
  return id;
}

absl::StatusOr<std::string> SessionStore::LatestOrNew(const std::string& project_id,
                                                      const std::string& mode,
                                                      const std::string& project_root) {
  ABSL_ASSIGN_OR_RETURN(std::string id, Latest(project_id, mode));
  if (!id.empty()) return id;
  ABSL_RETURN_IF_ERROR(database_.Transact([&](Sql& sql) {
    sql.Lock("sessions " + project_id);
    id = LatestIn(sql, project_id, mode);
    if (!id.empty()) return absl::OkStatus();
    id = NewSessionId(mode);
    sql.Run("INSERT INTO sessions (id, project_id, mode, project_root) VALUES ($1, $2, $3, $4)", id,
            project_id, mode, Bytes{project_root});
    return AppendEvents(
        sql, project_id,
        {ProjectEvent("session_started",
                      {{"session_id", id}, {"mode", mode}, {"project_root", project_root}})});
  }));
  return id;
}

absl::Status SessionStore::List(const v1::ListSessionsRequest& request, const ProjectScope& scope,
                                v1::ListSessionsResponse& response) {
  ABSL_ASSIGN_OR_RETURN(const Page page,
                        Page::Parse(request.page_size(), request.page_token(), kSessionsInPage));
  return database_.Query([&](Sql& sql) {
    const pqxx::result rows =
        sql.Run(R"(
        SELECT number, id, project_id, mode, project_root, extract(epoch FROM create_time), extract(epoch FROM update_time),
          current_task_id, update_time = (SELECT max(update_time) FROM sessions WHERE project_id = s.project_id AND mode = s.mode)
        FROM sessions s WHERE $1 IN ('', project_id) AND $2 IN ('', id) AND $3 IN ('', mode) AND number < $4
          AND ($6 OR project_id = ANY($7::text[]))
        ORDER BY number DESC LIMIT $5)",
                request.project_id(), request.session_id(), request.mode(),
                page.after.value_or(INT64_MAX), page.size, !scope, Ids(scope));
    for (const auto row : rows) {
      v1::Session& session = *response.add_sessions();
      session.set_id(ReadText(row[1]));
      session.set_project_id(ReadText(row[2]));
      session.set_mode(ReadText(row[3]));
      session.set_project_root(ReadBytes(row[4]));
      *session.mutable_create_time() = ToProto(ReadTime(row[5]));
      *session.mutable_update_time() = ToProto(ReadTime(row[6]));
      session.set_current_task_id(ReadText(row[7]));
      session.set_active(row[8].as<bool>());
      response.set_next_page_token(page.NextToken(rows.size(), row[0].as<int64_t>()));
    }
    return absl::OkStatus();
  });
}

absl::Status SessionStore::Delete(const v1::DeleteSessionsRequest& request,
                                  const ProjectScope& scope, v1::DeleteSessionsResponse& response) {
  return database_.Transact([&](Sql& sql) -> absl::Status {
    for (const auto row : sql.Run(R"(
        WITH gone AS (DELETE FROM sessions WHERE (id = $1 OR ($2 AND update_time < now() - make_interval(days => $3)))
                      AND ($4 OR project_id = ANY($5::text[]))
                      RETURNING project_id, id)
        SELECT * FROM gone ORDER BY project_id)",
                                  request.session_id(), request.has_idle_days(),
                                  request.idle_days(), !scope, Ids(scope))) {
      response.add_session_ids(ReadText(row[1]));
      ABSL_RETURN_IF_ERROR(
          AppendEvents(sql, ReadText(row[0]),
                       {ProjectEvent("session_deleted", {{"session_id", ReadText(row[1])}})}));
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<std::vector<std::string>> SessionStore::Memory(const std::string& project_id,
                                                              const std::string& mode) {
  std::vector<std::string> notes;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    notes = NotesIn(sql, project_id, mode);
    return absl::OkStatus();
  }));
  return notes;
}

absl::Status SessionStore::ListAgents(const v1::ListAgentsRequest& request,
                                      const ProjectScope& scope, v1::ListAgentsResponse& response) {
  ABSL_ASSIGN_OR_RETURN(const Page page,
                        Page::Parse(request.page_size(), request.page_token(), kSessionsInPage));
  return database_.Query([&](Sql& sql) {
    const pqxx::result rows =
        sql.Run(R"(
        SELECT a.number, display_name || ':' || a.mode, project_id, a.mode, thread_id, task_count, extract(epoch FROM last_use_time), note_count
        FROM agents a JOIN projects ON projects.id = project_id
        WHERE $1 IN ('', project_id) AND ($4 OR project_id = ANY($5::text[])) AND a.number > $2 ORDER BY a.number LIMIT $3)",
                request.project_id(), page.after.value_or(0), page.size, !scope, Ids(scope));
    for (const auto row : rows) {
      v1::Agent& agent = *response.add_agents();
      agent.set_id(ReadText(row[1]));
      agent.set_project_id(ReadText(row[2]));
      agent.set_mode(ReadText(row[3]));
      agent.set_thread_id(ReadText(row[4]));
      agent.set_task_count(row[5].as<int64_t>());
      *agent.mutable_last_use_time() = ToProto(ReadTime(row[6]));
      agent.set_checkpoint_count(row[7].as<int64_t>());
      for (std::string& note : NotesIn(sql, agent.project_id(), agent.mode()))
        agent.add_notes(std::move(note));
      response.set_next_page_token(page.NextToken(rows.size(), row[0].as<int64_t>()));
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<std::string> SessionStore::StartThread(const v1::StartAgentThreadRequest& request) {
  std::string thread_id;
  ABSL_RETURN_IF_ERROR(database_.Transact([&](Sql& sql) {
    const pqxx::result agent =
        sql.Run("SELECT thread_id FROM agents WHERE project_id = $1 AND mode = $2 FOR UPDATE",
                request.project_id(), request.mode());
    if (agent.empty()) return NotFound("there is no such agent; `snodo agent list` shows them");
    thread_id = ReadText(agent[0][0]);
    if (thread_id != request.thread_id()) return absl::OkStatus();
    thread_id =
        ReadText(sql.Run("UPDATE agents SET thread_id = DEFAULT WHERE project_id = $1 AND mode = "
                         "$2 RETURNING thread_id",
                         request.project_id(), request.mode())[0][0]);
    if (request.erase_checkpoints()) {
      sql.Run(
          "WITH gone AS (DELETE FROM agent_notes WHERE project_id = $1 AND mode = $2) UPDATE "
          "agents SET note_count = 0 WHERE project_id = $1 AND mode = $2",
          request.project_id(), request.mode());
    }
    return AppendEvents(sql, request.project_id(),
                        {ProjectEvent(request.erase_checkpoints() ? "agent_reset" : "agent_rotated",
                                      {{"mode", request.mode()}, {"thread_id", thread_id}})});
  }));
  return thread_id;
}

}  // namespace snodo
