#include "controller/store/upkeep.h"

#include <set>

#include "controller/store/pack_store.h"
#include "controller/store/sql.h"
#include "snodo/v1/plan.pb.h"
#include "snodo/v1/step.pb.h"

namespace snodo {
namespace {

constexpr int kLogBatch = 20'000;

// Reads in batches, since a project may have very many.
void AddTasksCommits(Sql& sql, const std::string& project_id, std::vector<std::string>& needed) {
  for (int64_t after = 0, count = 1; count > 0;) {
    const pqxx::result rows = sql.Run(
        "SELECT number, body FROM tasks WHERE project_id = $1 AND open AND number > $2 ORDER BY "
        "number LIMIT 200",
        project_id, after);
    count = rows.size();
    for (const auto row : rows) {
      after = row[0].as<int64_t>();
      const auto task = ReadMessage<v1::Task>(row[1]);
      needed.insert(needed.end(),
                    {task.base().commit(), task.change().commit(), task.landing().commit(),
                     task.resume_commit(), task.imported().change().commit()});
    }
  }
}

std::vector<std::string> NeededCommits(Sql& sql, const std::string& project_id) {
  std::vector<std::string> needed;
  AddTasksCommits(sql, project_id, needed);
  for (const auto row : sql.Run("SELECT body FROM steps WHERE project_id = $1", project_id)) {
    const auto step = ReadMessage<v1::Step>(row[0]);
    needed.insert(needed.end(), {step.recon().commit(), step.deliberate().commit()});
  }
  for (const auto row :
       sql.Run("SELECT body FROM integrations WHERE project_id = $1", project_id)) {
    const auto integration = ReadMessage<v1::Integration>(row[0]);
    needed.insert(needed.end(), {integration.tip(), integration.base(), integration.target_tip()});
  }
  return needed;
}

}  // namespace

absl::StatusOr<Census> TakeCensus(Database& database) {
  return database.Ask<Census>([](Sql& sql) {
    Census census{.queued_steps = {{"", 0}}};
    for (const auto row :
         sql.Run("SELECT array_to_string(ARRAY(SELECT unnest(labels) ORDER BY 1), ','), count(*) "
                 "FROM steps WHERE lease_expiry < now() GROUP BY 1"))
      census.queued_steps[ReadText(row[0])] = row[1].as<int64_t>();
    const pqxx::result counts = sql.Run(R"(
        SELECT (SELECT count(*) FROM steps WHERE lease_expiry >= now()),
          (SELECT coalesce(extract(epoch FROM now() - min(create_time)), 0) FROM steps WHERE lease_expiry < now()),
          (SELECT count(*) FROM workers WHERE expiry > now()), (SELECT count(*) FROM tasks WHERE lane IS NOT NULL),
          (SELECT count(*) FROM tasks WHERE has_questions))");
    census.leased_steps = counts[0][0].as<int64_t>();
    census.oldest_queued_seconds = counts[0][1].as<double>();
    census.workers = counts[0][2].as<int64_t>();
    census.lane_tasks = counts[0][3].as<int64_t>();
    census.pending_decisions = counts[0][4].as<int64_t>();
    return census;
  });
}

absl::StatusOr<int64_t> DropOldLogs(Database& database, absl::Duration age) {
  return database.Ask<int64_t>([&](Sql& sql) {
    return sql
        .Run(R"(
        DELETE FROM task_log WHERE ctid = ANY(ARRAY(
          SELECT ctid FROM task_log WHERE create_time < now() - make_interval(secs => $1)
            AND task_id NOT IN (SELECT id FROM tasks WHERE busy_for IS NOT NULL) LIMIT $2)))",
             age, kLogBatch)
        .affected_rows();
  });
}

absl::StatusOr<int64_t> DropOldPacks(Database& database, absl::Duration age) {
  ABSL_ASSIGN_OR_RETURN(const pqxx::result projects, database.Ask<pqxx::result>([](Sql& sql) {
    return sql.Run("SELECT id FROM projects");
  }));
  int64_t dropped = 0;
  for (const auto project : projects) {
    const std::string id = ReadText(project[0]);
    ABSL_RETURN_IF_ERROR(database.Transact([&](Sql& sql) {
      sql.Lock(PackStore::LockName(id));
      // The newest is kept too: the next upload or fetch is most likely a small step from it.
      dropped += sql.Run(R"(
          WITH RECURSIVE kept (id) AS (
            SELECT id FROM commits WHERE project_id = $1 AND (create_time >= now() - make_interval(secs => $2)
              OR id = ANY($3::text[]) OR number = (SELECT max(number) FROM commits WHERE project_id = $1))
            UNION SELECT basis FROM commits JOIN kept USING (id) WHERE project_id = $1),
          gone AS (DELETE FROM commits WHERE project_id = $1 AND NOT EXISTS (SELECT FROM kept WHERE kept.id = commits.id) RETURNING id),
          chunks AS (DELETE FROM pack_chunks WHERE project_id = $1 AND commit_id IN (SELECT id FROM gone))
          SELECT count(*) FROM gone)",
                         id, age, NeededCommits(sql, id))[0][0]
                     .as<int64_t>();
      return absl::OkStatus();
    }));
  }
  return dropped;
}

}  // namespace snodo
