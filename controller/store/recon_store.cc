#include "controller/store/recon_store.h"

#include <absl/time/clock.h>

#include "common/base/digest.h"
#include "common/base/text.h"
#include "controller/store/audit_store.h"
#include "controller/store/credentials.h"
#include "controller/store/notifier.h"
#include "controller/store/sql.h"
#include "controller/store/step_queue.h"

namespace snodo {
namespace {

absl::Status Save(Sql& sql, const ReconTransition& next, const std::string& sealed) {
  const v1::Recon& recon = next.recon;
  const bool running = recon.status() == v1::RECON_STATUS_RUNNING;
  sql.Run(
      "UPDATE recons SET body = $2, deadline = CASE WHEN $3 THEN to_timestamp($4) END, "
      "credentials = CASE WHEN $3 THEN coalesce(credentials, $5) END WHERE id = $1",
      recon.id(), Bytes{recon.SerializeAsString()}, running, recon.deadline().seconds() + 1,
      Bytes{sealed});
  for (const v1::Step& step : next.steps) QueueStep(sql, step);
  if (!running) sql.Run("DELETE FROM steps WHERE task_id = $1", recon.id());
  Notify(sql, kStepsTopic);
  Notify(sql, recon.id());
  return next.events.empty() ? absl::OkStatus()
                             : AppendEvents(sql, recon.project_id(), next.events);
}

}  // namespace

absl::StatusOr<v1::Recon> ReconStore::Start(const std::string& request, input::StartRecon start,
                                            const v1::Credentials& credentials) {
  v1::Recon recon;
  ABSL_RETURN_IF_ERROR(database_.Transact([&](Sql& sql) -> absl::Status {
    // Six digits are few enough to be taken already.
    do {
      if (const pqxx::result seen = sql.Run("SELECT body FROM recons WHERE request = $1", request);
          !seen.empty()) {
        recon = ReadMessage<v1::Recon>(seen[0][0]);
        return absl::OkStatus();
      }
      start.recon.set_id("rec_" + RandomHex(6));
    } while (sql.Run("INSERT INTO recons VALUES ($1, $2, '') ON CONFLICT DO NOTHING",
                     start.recon.id(), request)
                 .affected_rows() == 0);
    ABSL_ASSIGN_OR_RETURN(const ReconTransition next, AdvanceRecon({}, start, absl::Now()));
    recon = next.recon;
    return Save(sql, next, SealCredentials(keys_, credentials, recon.id()));
  }));
  return recon;
}

absl::Status ReconStore::Apply(const Mutation& mutation, const input::ForRecon& input) {
  return database_.Transact([&](Sql& sql) -> absl::Status {
    const pqxx::result found =
        sql.Run("SELECT body FROM recons WHERE id = $1 FOR NO KEY UPDATE", mutation.task_id);
    if (found.empty()) return NotFound("there is no such recon");
    if (mutation.lease)
      ABSL_RETURN_IF_ERROR(TakeStep(sql, *mutation.lease, mutation.lease_must_be_expired));
    ABSL_ASSIGN_OR_RETURN(ReconTransition next,
                          AdvanceRecon(ReadMessage<v1::Recon>(found[0][0]), input, absl::Now()));
    if (mutation.beside) ABSL_RETURN_IF_ERROR(mutation.beside(sql, next.events));
    return Save(sql, next, "");
  });
}

absl::StatusOr<v1::Recon> ReconStore::Read(const std::string& project_id, const std::string& id) {
  return database_.Ask<v1::Recon>([&](Sql& sql) -> absl::StatusOr<v1::Recon> {
    for (const auto row : sql.Run("SELECT body FROM recons WHERE id = $1", id)) {
      if (auto recon = ReadMessage<v1::Recon>(row[0]); recon.project_id() == project_id)
        return recon;
    }
    return NotFound("this project has no recon `", FirstLine(id, 60), "`");
  });
}

absl::Status ReconStore::Sweep() {
  ABSL_ASSIGN_OR_RETURN(const pqxx::result due, database_.Ask<pqxx::result>([](Sql& sql) {
    return sql.Run("SELECT id FROM recons WHERE deadline < now()");
  }));
  absl::Status status;
  for (const auto row : due) status.Update(Apply({.task_id = ReadText(row[0])}, input::Tick{}));
  // Another controller got there first.
  return absl::IsAborted(status) ? absl::OkStatus() : status;
}

}  // namespace snodo
