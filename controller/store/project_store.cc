#include "controller/store/project_store.h"

#include "common/task/task.h"
#include "controller/store/audit_store.h"
#include "controller/store/sql.h"

namespace snodo {

absl::StatusOr<ProjectRecord> ProjectStore::Read(const std::string& project_id,
                                                 const std::string& principal) {
  return database_.Ask<ProjectRecord>([&](Sql& sql) -> absl::StatusOr<ProjectRecord> {
    const pqxx::result found = sql.Run(
        "SELECT protocol_hash, coalesce((SELECT mode FROM modes WHERE project_id = $1 AND "
        "principal = $2), mode), remote_url, subdirectory FROM projects WHERE id = $1",
        project_id, principal);
    if (found.empty()) return NotFound("the controller has no project ", project_id);
    return ProjectRecord{ReadText(found[0][0]), ReadText(found[0][1]), ReadText(found[0][2]),
                         ReadText(found[0][3])};
  });
}

absl::Status ProjectStore::Adopt(const Adoption& adoption) {
  const std::string& id = adoption.project_id;
  return database_.Transact([&](Sql& sql) {
    const std::string previous = ReadText(sql.Run(
        "INSERT INTO projects (id, display_name) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET "
        "display_name = coalesce(nullif($2, ''), projects.display_name) RETURNING protocol_hash",
        id, adoption.display_name)[0][0]);
    if (previous == adoption.hash) return absl::OkStatus();
    if (previous != adoption.replaces)
      return absl::AbortedError("the project's protocol has changed meanwhile; compare it again");
    sql.Run("INSERT INTO audit_heads (project_id) VALUES ($1) ON CONFLICT DO NOTHING", id);
    sql.Run("INSERT INTO protocols VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", id, adoption.hash,
            Bytes{adoption.source});
    sql.Run("UPDATE projects SET protocol_hash = $2 WHERE id = $1", id, adoption.hash);
    sql.Run(
        "INSERT INTO protocol_versions (project_id, hash, applied_by, loosenings) VALUES ($1, $2, "
        "$3, $4::text[])",
        id, adoption.hash, adoption.person, adoption.loosenings);
    return AppendEvents(
        sql, id,
        {ProjectEvent("protocol_adopted", {{"protocol_id", adoption.protocol_id},
                                           {"protocol_hash", adoption.hash},
                                           {"previous_protocol_hash", TextOrNull(previous)},
                                           {"loosenings", adoption.loosenings},
                                           {"by", adoption.person}})});
  });
}

absl::Status ProjectStore::ListProtocols(const v1::ListProtocolsRequest& request,
                                         v1::ListProtocolsResponse& response) {
  ABSL_ASSIGN_OR_RETURN(const Page page,
                        Page::Parse(request.page_size(), request.page_token(), 50));
  return database_.Query([&](Sql& sql) {
    const pqxx::result rows = sql.Run(
        "SELECT number, hash, applied_by, extract(epoch FROM apply_time), to_json(loosenings) FROM "
        "protocol_versions WHERE project_id = $1 AND number < $2 ORDER BY number DESC LIMIT $3",
        request.project_id(), page.after.value_or(INT64_MAX), page.size);
    for (const auto row : rows) {
      v1::ProtocolVersion& version = *response.add_versions();
      version.set_protocol_hash(ReadText(row[1]));
      version.set_applied_by(ReadText(row[2]));
      *version.mutable_apply_time() = ToProto(ReadTime(row[3]));
      for (const Json& text : Json::parse(row[4].view()))
        version.add_loosenings(text.get<std::string>());
      response.set_next_page_token(page.NextToken(rows.size(), row[0].as<int64_t>()));
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<std::string> ProjectStore::FindProtocol(const std::string& project_id,
                                                       const std::string& prefix) {
  return database_.Ask<std::string>([&](Sql& sql) -> absl::StatusOr<std::string> {
    const pqxx::result found = sql.Run(
        "SELECT hash FROM protocols WHERE project_id = $1 AND starts_with(hash, lower($2)) LIMIT 2",
        project_id, prefix);
    if (found.size() == 1) return ReadText(found[0][0]);
    return NotFound(
        found.empty() ? "no" : "more than one",
        " protocol of this project has a hash that begins so; `snodo protocol history` lists them");
  });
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
                                   const std::string& person, bool personal) {
  return database_.Transact([&](Sql& sql) {
    if (personal) {
      sql.Run(
          "INSERT INTO modes VALUES ($1, $2, $3) ON CONFLICT (project_id, principal) DO UPDATE SET "
          "mode = $3",
          project_id, person, mode);
    } else {
      sql.Run("UPDATE projects SET mode = $2 WHERE id = $1", project_id, mode);
    }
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
