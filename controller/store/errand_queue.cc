#include "controller/store/errand_queue.h"

#include "common/task/task.h"
#include "controller/engine/engine.h"
#include "controller/store/credentials.h"
#include "controller/store/notifier.h"
#include "controller/store/sql.h"

namespace snodo {

void SaveErrand(Sql& sql, const v1::Task& before, const v1::Task& task) {
  const auto offer = [](const v1::Task& of) {
    return NeedsCourier(of) ? CurrentChange(of).commit() : "";
  };
  if (offer(before) == offer(task)) return;
  if (NeedsCourier(before)) sql.Run("DELETE FROM errands WHERE task_id = $1", task.id());
  if (!NeedsCourier(task)) return;
  sql.Run("INSERT INTO errands (task_id, commit_id) VALUES ($1, $2)", task.id(), offer(task));
  Notify(sql, kErrandsTopic);
}

absl::StatusOr<std::vector<Errand>> ErrandQueue::Claim(int most, absl::Duration lease_time) {
  std::vector<Errand> errands;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    for (const auto row : sql.Run(R"(
        WITH taken AS (
          UPDATE errands SET fence = fence + 1, due = now() + make_interval(secs => $2) WHERE task_id = ANY(ARRAY(
            SELECT task_id FROM errands WHERE due < now() ORDER BY due LIMIT $1 FOR UPDATE SKIP LOCKED))
          RETURNING task_id, fence)
        SELECT body, credentials, fence FROM taken JOIN tasks ON id = task_id)",
                                  most, lease_time)) {
      Errand& errand = errands.emplace_back(ReadMessage<v1::Task>(row[0]));
      errand.access = OpenCredentials(keys_, ReadBytes(row[1]), errand.task.id()).remote();
      errand.fence = row[2].as<int>();
    }
    return absl::OkStatus();
  }));
  return errands;
}

absl::Status ErrandQueue::Postpone(const Errand& errand, absl::Duration delay) {
  return database_.Query([&](Sql& sql) {
    sql.Run(
        "UPDATE errands SET due = now() + make_interval(secs => $4) WHERE task_id = $1 AND "
        "commit_id = $2 AND fence = $3",
        errand.task.id(), CurrentChange(errand.task).commit(), errand.fence, delay);
    return absl::OkStatus();
  });
}

}  // namespace snodo
