#include "controller/store/digest.h"

#include <absl/strings/str_join.h>
#include <absl/time/clock.h>
#include <re2/re2.h>

#include "common/task/task.h"
#include "controller/store/audit_store.h"
#include "controller/store/sql.h"

// The columns of `daily_usage` from `day` on, for the calls of project $1 that it lacks. Further
// conditions may follow, and then `GROUP BY 1, 2, 3` must.
#define SNODO_UNSUMMED_USAGE                                                                \
  "SELECT floor(date_part('epoch', create_time) / 86400)::integer, role, model, count(*), " \
  "count(cost), coalesce(sum(prompt_tokens), 0), coalesce(sum(completion_tokens), 0), "     \
  "coalesce(sum(cost), 0) FROM model_calls WHERE project_id = $1 AND create_time >= "       \
  "coalesce((SELECT usage_end FROM digests WHERE project_id = $1), '-infinity') "

namespace snodo {
namespace {

constexpr int kMaxTrendDays = 366;

int DayOf(absl::Time time) {
  return static_cast<int>(absl::ToCivilDay(time, absl::UTCTimeZone()) - absl::CivilDay());
}

// Returns how many events the digest has, and keeps others from adding to it.
int64_t LockDigest(Sql& sql, const std::string& project_id) {
  // If a crash loses the work it is done again, so nobody waits for the disk.
  sql.RunScript("SET LOCAL synchronous_commit = off");
  return sql
      .Run(
          "INSERT INTO digests (project_id) VALUES ($1) ON CONFLICT (project_id) DO UPDATE SET "
          "project_id = $1 RETURNING event_count",
          project_id)[0][0]
      .as<int64_t>();
}

// Returns the tasks that it met, and moves `query` on.
std::vector<std::string> IndexEvents(Sql& sql, const std::string& project_id, LineQuery& query) {
  // Within a text, these quotes would be escaped.
  static const RE2 kTask(R"re("task_ref": "([\w.-]{1,100})")re");
  std::map<std::string, std::vector<int64_t>> sequences;
  int64_t sequence = query.start;
  ReadLines(sql, project_id, query, [&](std::string_view line) {
    if (std::string task_id; RE2::PartialMatch(line, kTask, &task_id))
      sequences[task_id].push_back(sequence);
    ++sequence;
  });
  std::vector<std::string> task_ids;
  std::vector<std::string> lists;
  for (const auto& [task_id, numbers] : sequences) {
    task_ids.push_back(task_id);
    lists.push_back(absl::StrCat("{", absl::StrJoin(numbers, ","), "}"));
  }
  sql.Run(
      "INSERT INTO task_events SELECT $1, task_id, list::bigint[] FROM unnest($2::text[], "
      "$3::text[]) AS new (task_id, list)",
      project_id, task_ids, lists);
  return task_ids;
}

// A job ends in a transaction that also records an event of its task, so none is missed.
void NoteEndedJobs(Sql& sql, const std::string& project_id,
                   const std::vector<std::string>& task_ids) {
  std::vector<std::string> ids;
  std::vector<int> days;
  std::vector<std::string> outcomes;
  std::vector<int64_t> milliseconds;
  for (const auto row : sql.Run("SELECT body FROM tasks WHERE id = ANY($1::text[])", task_ids)) {
    const auto task = ReadMessage<v1::Task>(row[0]);
    if (task.project_id() != project_id || task.mock() || task.has_inquiry()) continue;
    for (const v1::Job& job : task.jobs()) {
      if (!job.has_end_time()) continue;
      const absl::Time end = FromProto(job.end_time());
      ids.push_back(job.id());
      days.push_back(DayOf(end));
      outcomes.push_back(job.outcome().substr(0, job.outcome().find(':')));
      milliseconds.push_back(absl::ToInt64Milliseconds(end - FromProto(job.start_time())));
    }
  }
  sql.Run(R"(
      INSERT INTO ended_jobs SELECT id, $1, day, outcome, milliseconds / 1000.0
      FROM unnest($2::text[], $3::integer[], $4::text[], $5::bigint[]) AS new (id, day, outcome, milliseconds)
      ON CONFLICT DO NOTHING)",
          project_id, ids, days, outcomes, milliseconds);
}

// Yesterday is left out, since a call that began then may yet be settled.
void SumPastDays(Sql& sql, const std::string& project_id) {
  sql.Run(
      "WITH bound (time) AS (SELECT date_trunc('day', now(), 'UTC') - interval '24 hours'), "
      "moved AS (UPDATE digests SET usage_end = time FROM bound WHERE project_id = $1 AND "
      "usage_end < time) "
      "INSERT INTO daily_usage SELECT $1, * FROM (" SNODO_UNSUMMED_USAGE
      "AND create_time < (SELECT time FROM bound) GROUP BY 1, 2, 3) AS sums",
      project_id);
}

}  // namespace

absl::StatusOr<int64_t> AdvanceDigest(Database& database, const std::string& project_id) {
  LineQuery query;
  ABSL_RETURN_IF_ERROR(database.Transact([&](Sql& sql) -> absl::Status {
    query.start = LockDigest(sql, project_id);
    ABSL_ASSIGN_OR_RETURN(const ChainHead head, ReadChainHead(sql, project_id));
    query.end = std::max(query.start, head.event_count);
    SumPastDays(sql, project_id);
    if (query.start == query.end) return absl::OkStatus();
    NoteEndedJobs(sql, project_id, IndexEvents(sql, project_id, query));
    sql.Run("UPDATE digests SET event_count = $2 WHERE project_id = $1", project_id, query.start);
    return absl::OkStatus();
  }));
  return query.end - query.start;
}

absl::StatusOr<std::vector<std::string>> ListStaleDigests(Database& database) {
  return database.Ask<std::vector<std::string>>([](Sql& sql) {
    std::vector<std::string> ids;
    for (const auto row : sql.Run(R"(
        SELECT project_id FROM projects JOIN audit_heads ON project_id = id LEFT JOIN digests USING (project_id)
        WHERE audit_heads.event_count > coalesce(digests.event_count, 0))"))
      ids.push_back(ReadText(row[0]));
    return ids;
  });
}

absl::Status ReadTrends(Database& database, const v1::GetTrendsRequest& request,
                        v1::GetTrendsResponse& response) {
  if (request.days() < 1 || request.days() > kMaxTrendDays)
    return OverLimit("ask for 1 to ", kMaxTrendDays, " days");
  const std::string& project_id = request.project_id();
  ABSL_ASSIGN_OR_RETURN(const int64_t unindexed, AdvanceDigest(database, project_id));
  response.set_events_unindexed(unindexed);
  const int last = DayOf(absl::Now());
  const int first = last - request.days() + 1;
  for (int day = first; day <= last; ++day)
    response.add_days()->set_date(absl::FormatCivilTime(absl::CivilDay() + day));
  const auto day_in = [&](const pqxx::field_ref& field) -> v1::TrendDay& {
    return *response.mutable_days(field.as<int>() - first);
  };
  return database.Query([&](Sql& sql) {
    for (const auto row : sql.Run("SELECT day, outcome, count(*) FROM ended_jobs WHERE project_id "
                                  "= $1 AND day BETWEEN $2 AND $3 GROUP BY 1, 2",
                                  project_id, first, last))
      (*day_in(row[0]).mutable_outcomes())[ReadText(row[1])] = row[2].as<int>();
    for (const auto row : sql.Run(R"(
        SELECT day, coalesce(percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds), 0), percentile_cont(0.9) WITHIN GROUP (ORDER BY seconds)
        FROM ended_jobs WHERE project_id = $1 AND day BETWEEN $2 AND $3 GROUP BY ROLLUP (day))",
                                  project_id, first, last)) {
      if (row[0].is_null()) {
        response.set_median_seconds(row[1].as<double>());
        continue;
      }
      day_in(row[0]).set_median_seconds(row[1].as<double>());
      day_in(row[0]).set_ninetieth_percentile_seconds(row[2].as<double>());
    }
    for (const auto row :
         sql.Run("SELECT * FROM (SELECT day, role, model, calls, priced_calls, prompt_tokens, "
                 "completion_tokens, cost FROM daily_usage WHERE project_id = $1 UNION "
                 "ALL " SNODO_UNSUMMED_USAGE
                 "GROUP BY 1, 2, 3) AS sums WHERE day BETWEEN $2 AND $3 ORDER BY 1, 2, 3",
                 project_id, first, last)) {
      v1::Usage& usage = *day_in(row[0]).add_usage();
      usage.set_role(ReadText(row[1]));
      usage.set_model(ReadText(row[2]));
      usage.set_calls(row[3].as<int64_t>());
      usage.set_priced_calls(row[4].as<int64_t>());
      usage.set_prompt_tokens(row[5].as<int64_t>());
      usage.set_completion_tokens(row[6].as<int64_t>());
      usage.set_cost(row[7].as<double>());
    }
    return absl::OkStatus();
  });
}

}  // namespace snodo
