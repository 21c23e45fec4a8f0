#include "controller/store/history_store.h"

#include "controller/store/sql.h"

namespace snodo {
namespace {

constexpr int kTasksAtOnce = 50;

int64_t Seconds(absl::Time since) {
  return absl::ToUnixSeconds(std::max(since, absl::UnixEpoch()));
}

}  // namespace

absl::StatusOr<std::vector<v1::Task>> ReadPastTasks(Database& database,
                                                    const std::string& project_id, absl::Time since,
                                                    int64_t& cursor) {
  return database.Ask<std::vector<v1::Task>>([&](Sql& sql) {
    const pqxx::result rows = sql.Run(
        "SELECT number, body FROM tasks WHERE project_id = $1 AND number > $2 AND update_time >= "
        "to_timestamp($3) ORDER BY number LIMIT $4",
        project_id, cursor, Seconds(since), kTasksAtOnce);
    std::vector<v1::Task> tasks;
    tasks.reserve(rows.size());
    for (const auto row : rows) {
      tasks.push_back(ReadMessage<v1::Task>(row[1]));
      cursor = row[0].as<int64_t>();
    }
    return tasks;
  });
}

}  // namespace snodo
