#include "controller/store/project_store.h"

#include "controller/store/audit_store.h"
#include "controller/store/sql.h"

namespace snodo {

absl::StatusOr<ProjectRecord> ProjectStore::Read(const std::string& project_id) {
  ProjectRecord record;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    const pqxx::result found =
        sql.Run("SELECT protocol_hash, mode FROM projects WHERE id = $1", project_id);
    if (found.empty()) return NotFound("the controller has no project ", project_id);
    record = {ReadText(found[0][0]), ReadText(found[0][1])};
    return absl::OkStatus();
  }));
  return record;
}

absl::StatusOr<ProjectRecord> ProjectStore::Adopt(const Adoption& adoption) {
  const std::string& id = adoption.project_id;
  if (absl::StatusOr<ProjectRecord> current = Read(id);
      current.ok() && current->protocol_hash == adoption.hash)
    return current;
  ProjectRecord record{.protocol_hash = adoption.hash};
  ABSL_RETURN_IF_ERROR(database_.Transact([&](Sql& sql) {
    const pqxx::result project = sql.Run(
        "INSERT INTO projects (id, display_name) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET "
        "display_name = $2 "
        "RETURNING protocol_hash, mode",
        id, adoption.display_name);
    const std::string previous = ReadText(project[0][0]);
    record.mode = ReadText(project[0][1]);
    if (previous == adoption.hash) return absl::OkStatus();
    sql.Run("INSERT INTO audit_heads (project_id) VALUES ($1) ON CONFLICT DO NOTHING", id);
    sql.Run("INSERT INTO protocols VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", id, adoption.hash,
            Bytes{adoption.source});
    sql.Run("UPDATE projects SET protocol_hash = $2 WHERE id = $1", id, adoption.hash);
    return AppendEvents(
        sql, id,
        {ProjectEvent("protocol_adopted", {{"protocol_id", adoption.protocol_id},
                                           {"protocol_hash", adoption.hash},
                                           {"previous_protocol_hash", TextOrNull(previous)},
                                           {"by", adoption.person}})});
  }));
  return record;
}

absl::StatusOr<std::string> ProjectStore::ReadProtocolSource(const std::string& project_id,
                                                             const std::string& hash) {
  std::string source;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    const pqxx::result found = sql.Run(
        "SELECT source FROM protocols WHERE project_id = $1 AND hash = $2", project_id, hash);
    if (found.empty())
      return NotFound("the project has not adopted that protocol; call OpenProject first");
    source = ReadBytes(found[0][0]);
    return absl::OkStatus();
  }));
  return source;
}

absl::Status ProjectStore::SetMode(const std::string& project_id, const std::string& mode,
                                   const std::string& from, const std::string& to,
                                   const std::string& person) {
  return database_.Transact([&](Sql& sql) {
    sql.Run("UPDATE projects SET mode = $2 WHERE id = $1", project_id, mode);
    if (from == to) return absl::OkStatus();
    return AppendEvents(
        sql, project_id,
        {ProjectEvent("mode_change", {{"from_mode", from}, {"to_mode", to}, {"by", person}})});
  });
}

absl::StatusOr<int64_t> ProjectStore::ClearVerdictCache(const std::string& project_id,
                                                        const std::string& person) {
  int64_t count = 0;
  ABSL_RETURN_IF_ERROR(database_.Transact([&](Sql& sql) {
    count = sql.Run("DELETE FROM memos WHERE project_id = $1 AND NOT standing", project_id)
                .affected_rows();
    return AppendEvents(
        sql, project_id,
        {ProjectEvent("verdict_cache_cleared", {{"count", count}, {"by", person}})});
  }));
  return count;
}

}  // namespace snodo
