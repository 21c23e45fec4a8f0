#include "controller/store/task_queries.h"

#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "controller/store/sql.h"

namespace snodo {
namespace {

constexpr int kTasksInPage = 200;
constexpr int kLogPageSize = 500;

absl::Status NoSuchTask(const std::string& id) {
  return NotFound("there is no task or job `", FirstLine(id, 60),
                  "`; `snodo task list` and `snodo job list` show them");
}

void Abridge(v1::Task& task) {
  v1::Rules rules;
  rules.mutable_mode()->set_id(task.rules().mode().id());
  *rules.mutable_execution() = task.rules().execution();
  *task.mutable_rules() = std::move(rules);
  task.clear_handoff_rules();
  task.clear_settings();
  if (task.has_imported()) task.mutable_imported()->clear_change();
  task.clear_memory();
  task.clear_background();
  if (task.has_bundle()) task.mutable_bundle()->clear_parts();
  if (task.has_plan()) task.mutable_plan()->clear_wave_verdicts();
  task.clear_superseded_specs();
  task.clear_coder_report();
  task.set_spec(std::string(Head(task.spec(), 1000)));
  task.clear_rewrite();
  if (task.has_change()) task.mutable_change()->clear_files();
  if (task.has_landing()) task.mutable_landing()->clear_files();
  for (v1::Attempt& attempt : *task.mutable_attempts()) {
    for (v1::Verdict& failure : *attempt.mutable_failures()) failure.clear_justification();
  }
}

// A statement for each index that a page can come from.
pqxx::result SelectTasks(Sql& sql, const v1::ListTasksRequest& request, const Page& page) {
  const auto select = [&](const auto& statement) {
    return sql.Run(statement, request.project_id(), page.after.value_or(INT64_MAX), page.size,
                   request.updated_after().seconds(), request.session_id());
  };
#define SNODO_TASKS_WHERE(condition)                                                        \
  "SELECT number, body FROM tasks WHERE project_id = $1 AND number < $2 AND update_time > " \
  "to_timestamp($4) AND " condition " ORDER BY number DESC LIMIT $3"
  if (request.with_pending_decisions())
    return select(SNODO_TASKS_WHERE("has_questions AND $5 IN ('', session_id)"));
  if (!request.session_id().empty()) return select(SNODO_TASKS_WHERE("session_id = $5"));
  return select(SNODO_TASKS_WHERE("$5 = ''"));
#undef SNODO_TASKS_WHERE
}

}  // namespace

absl::StatusOr<v1::Task> ReadTask(Database& database, const std::string& id) {
  v1::Task task;
  ABSL_RETURN_IF_ERROR(database.Query([&](Sql& sql) {
    // A job may also be named by the first six digits of its id.
    const pqxx::result found = id.starts_with("j_") && id.size() >= 8
                                   ? sql.Run(
                                         "SELECT body FROM tasks WHERE id IN (SELECT task_id FROM "
                                         "jobs WHERE id BETWEEN $1 AND $1 || 'g' LIMIT 2)",
                                         id)
                                   : sql.Run("SELECT body FROM tasks WHERE id = $1", id);
    if (found.empty()) return NoSuchTask(id);
    if (found.size() > 1)
      return InvalidArgument("several jobs begin with ", id, "; give the whole id");
    task = ReadMessage<v1::Task>(found[0][0]);
    return absl::OkStatus();
  }));
  return task;
}

absl::StatusOr<v1::Task> FindTask(Database& database, const std::string& id) {
  if (id.empty()) return v1::Task();
  absl::StatusOr<v1::Task> task = ReadTask(database, id);
  if (absl::IsNotFound(task.status())) return v1::Task();
  return task;
}

absl::Status ListTasks(Database& database, const v1::ListTasksRequest& request,
                       v1::ListTasksResponse& response) {
  ABSL_ASSIGN_OR_RETURN(const Page page,
                        Page::Parse(request.page_size(), request.page_token(), kTasksInPage));
  return database.Query([&](Sql& sql) {
    const pqxx::result rows = SelectTasks(sql, request, page);
    for (const auto row : rows) {
      Abridge(*response.add_tasks() = ReadMessage<v1::Task>(row[1]));
      response.set_next_page_token(page.NextToken(rows.size(), row[0].as<int64_t>()));
    }
    return absl::OkStatus();
  });
}

absl::Status ListJobs(Database& database, const v1::ListJobsRequest& request,
                      v1::ListJobsResponse& response) {
  ABSL_ASSIGN_OR_RETURN(const Page page,
                        Page::Parse(request.page_size(), request.page_token(), kTasksInPage));
  return database.Query([&](Sql& sql) {
    const pqxx::result rows = sql.Run(
        "SELECT number, id, (SELECT body FROM tasks WHERE id = task_id) FROM jobs "
        "WHERE project_id = $1 AND number < $2 ORDER BY number DESC LIMIT $3",
        request.project_id(), page.after.value_or(INT64_MAX), page.size);
    for (const auto row : rows) {
      const v1::Task task = ReadMessage<v1::Task>(row[2]);
      if (const v1::Job* job = FindById(task.jobs(), row[1].view())) *response.add_jobs() = *job;
      response.set_next_page_token(page.NextToken(rows.size(), row[0].as<int64_t>()));
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<std::vector<std::vector<v1::Task>>> ReadLanes(Database& database,
                                                             const std::string& project_id,
                                                             int depth, int least_length) {
  std::vector<std::vector<v1::Task>> lanes;
  ABSL_RETURN_IF_ERROR(database.Query([&](Sql& sql) {
    for (const auto row : sql.Run(R"(
        SELECT place, body FROM (
          SELECT lane, body, count(*) OVER (PARTITION BY lane) AS length,
            row_number() OVER (PARTITION BY lane ORDER BY lane_front DESC, lane_position) AS place
          FROM tasks WHERE lane IS NOT NULL AND $1 IN ('', project_id)) AS entries
        WHERE place <= $2 AND length >= $3 ORDER BY lane, place)",
                                  project_id, depth, least_length)) {
      if (row[0].as<int>() == 1) lanes.emplace_back();
      lanes.back().push_back(ReadMessage<v1::Task>(row[1]));
    }
    return absl::OkStatus();
  }));
  return lanes;
}

absl::Status ListLanes(Database& database, const v1::ListLanesRequest& request,
                       v1::ListLanesResponse& response) {
  ABSL_ASSIGN_OR_RETURN(auto lanes, ReadLanes(database, request.project_id(), kTasksInPage, 1));
  for (std::vector<v1::Task>& tasks : lanes) {
    v1::Lane& lane = *response.add_lanes();
    for (v1::Task& task : tasks) Abridge(*lane.add_tasks() = std::move(task));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::WatchTaskResponse> ReadNews(Database& database, const std::string& task_id,
                                               int64_t cursor, int64_t revision) {
  v1::WatchTaskResponse news;
  ABSL_RETURN_IF_ERROR(database.Query([&](Sql& sql) {
    // The task first, so that the log is never behind it.
    const pqxx::result task = sql.Run(
        "SELECT CASE WHEN revision > $2 THEN body END FROM tasks WHERE id = $1", task_id, revision);
    if (task.empty()) return NoSuchTask(task_id);
    for (const auto row : sql.Run("SELECT cursor, body FROM task_log WHERE task_id = $1 AND cursor "
                                  "> $2 ORDER BY cursor LIMIT $3",
                                  task_id, cursor, kLogPageSize)) {
      (*news.add_progress() = ReadMessage<v1::Progress>(row[1])).set_cursor(row[0].as<int64_t>());
    }
    if (!task[0][0].is_null() && news.progress_size() < kLogPageSize)
      *news.mutable_task() = ReadMessage<v1::Task>(task[0][0]);
    return absl::OkStatus();
  }));
  return news;
}

absl::StatusOr<bool> HasWorkInHand(Database& database) {
  bool busy = true;
  ABSL_RETURN_IF_ERROR(database.Query([&](Sql& sql) {
    busy = sql.Run(
                  "SELECT EXISTS (SELECT FROM steps) OR EXISTS (SELECT FROM errands) OR EXISTS "
                  "(SELECT FROM plans WHERE running) OR EXISTS (SELECT FROM tasks WHERE lane IS "
                  "NOT NULL) OR EXISTS (SELECT FROM outbox)")[0][0]
               .as<bool>();
    return absl::OkStatus();
  }));
  return busy;
}

absl::StatusOr<int> CountBusyTasks(Database& database, const std::string& submitter) {
  return database.Ask<int>([&](Sql& sql) {
    return sql
        .Run(
            "SELECT (SELECT count(*) FROM tasks WHERE busy_for = $1) + (SELECT count(*) FROM "
            "deliberations WHERE busy_for = $1)",
            submitter)[0][0]
        .as<int>();
  });
}

}  // namespace snodo
