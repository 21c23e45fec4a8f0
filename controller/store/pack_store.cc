#include "controller/store/pack_store.h"

#include "common/base/limits.h"
#include "common/base/text.h"
#include "controller/store/sql.h"

namespace snodo {
namespace {

std::vector<std::string> FirstColumn(const pqxx::result& rows) {
  std::vector<std::string> values;
  for (const auto row : rows) values.push_back(ReadText(row[0]));
  return values;
}

}  // namespace

absl::Status PackStore::Save(const std::string& commit, const std::string& basis,
                             const ByteSource& pack) const {
  return database_.Transact([&](Sql& sql) -> absl::Status {
    sql.Run("SELECT pg_advisory_xact_lock_shared(hashtextextended($1, 0))", LockName(project_id_));
    if (!basis.empty() &&
        sql.Run("SELECT FROM commits WHERE project_id = $1 AND id = $2", project_id_, basis)
            .empty())
      return absl::UnavailableError("the pack's basis has been dropped for its age");
    if (sql.Run("INSERT INTO commits (project_id, id, basis) VALUES ($1, $2, $3) ON CONFLICT DO "
                "NOTHING",
                project_id_, commit, basis)
            .affected_rows() == 0) {
      return absl::OkStatus();
    }
    std::string chunk;
    int index = 0;
    const auto flush = [&] {
      sql.Run("INSERT INTO pack_chunks VALUES ($1, $2, $3, $4)", project_id_, commit, index++,
              Bytes{chunk});
      chunk.clear();
    };
    ABSL_RETURN_IF_ERROR(pack([&](std::string_view bytes) {
      if (chunk.append(bytes).size() >= limits::kPackChunkBytes) flush();
      return absl::OkStatus();
    }));
    flush();
    return absl::OkStatus();
  });
}

absl::StatusOr<std::string> PackStore::Basis(const std::string& commit) const {
  std::string basis;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    const pqxx::result found =
        sql.Run("SELECT basis FROM commits WHERE project_id = $1 AND id = $2", project_id_, commit);
    if (found.empty())
      return NotFound("the commit `", FirstLine(commit, 60), "` has not been uploaded");
    basis = ReadText(found[0][0]);
    return absl::OkStatus();
  }));
  return basis;
}

absl::Status PackStore::Read(const std::string& commit, const ByteSink& sink) const {
  for (int index = 0;; ++index) {
    std::optional<std::string> chunk;
    ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
      for (const auto row : sql.Run("SELECT data FROM pack_chunks WHERE project_id = $1 AND "
                                    "commit_id = $2 AND index = $3",
                                    project_id_, commit, index)) {
        chunk = ReadBytes(row[0]);
      }
      return absl::OkStatus();
    }));
    if (!chunk) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(sink(*chunk));
  }
}

absl::StatusOr<std::vector<std::string>> PackStore::Held(
    const std::vector<std::string>& commits) const {
  std::vector<std::string> held;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    held = FirstColumn(sql.Run(R"(
        WITH renewed AS (UPDATE commits SET create_time = now() WHERE project_id = $1 AND id = ANY($2::text[]) AND create_time < now() - interval '1 hour')
        SELECT id FROM commits WHERE project_id = $1 AND id = ANY($2::text[]))",
                               project_id_, commits));
    return absl::OkStatus();
  }));
  return held;
}

absl::StatusOr<std::vector<std::string>> PackStore::Latest() const {
  std::vector<std::string> latest;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    latest = FirstColumn(
        sql.Run("SELECT id FROM commits WHERE project_id = $1 ORDER BY number DESC LIMIT 200",
                project_id_));
    return absl::OkStatus();
  }));
  return latest;
}

}  // namespace snodo
