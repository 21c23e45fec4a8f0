#include "controller/store/step_queue.h"

#include <absl/log/log.h>

#include "common/base/text.h"
#include "controller/store/call_ledger.h"
#include "controller/store/credentials.h"
#include "controller/store/notifier.h"
#include "controller/store/sql.h"

namespace snodo {
namespace {

// Keeps a message of assignments well under the limit on its size.
constexpr int kMaxClaim = 32;

std::vector<std::string> LeaseNames(const google::protobuf::RepeatedPtrField<v1::Lease>& leases) {
  std::vector<std::string> names;
  for (const v1::Lease& lease : leases)
    names.push_back(absl::StrCat(lease.step_id(), "#", lease.fence()));
  return names;
}

v1::Lease ReadLease(const pqxx::row_ref& row) {
  v1::Lease lease;
  lease.set_step_id(ReadText(row[0]));
  lease.set_task_id(ReadText(row[1]));
  lease.set_fence(row[2].as<int64_t>());
  return lease;
}

void GiveKeys(const Keys& keys, const std::string& sealed, v1::Assignment& assignment) {
  if (sealed.empty() || assignment.step().providers().empty()) return;
  const v1::Credentials all = OpenCredentials(keys, sealed, assignment.lease().task_id());
  for (const auto& [provider, key] : all.api_keys()) {
    if (std::ranges::contains(assignment.step().providers(), provider))
      (*assignment.mutable_credentials()->mutable_api_keys())[provider] = key;
  }
  for (const auto& [provider, headers] : all.extra_headers()) {
    if (std::ranges::contains(assignment.step().providers(), provider))
      (*assignment.mutable_credentials()->mutable_extra_headers())[provider] = headers;
  }
}

}  // namespace

absl::Status StepQueue::Register(const v1::AttendRequest& worker) {
  v1::WorkerStatus status;
  status.set_name(worker.worker());
  *status.mutable_labels() = worker.labels();
  status.set_slots(worker.slots());
  status.set_draining(worker.draining());
  status.set_sandbox_problem(worker.sandbox_problem());
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    sql.Run(
        "INSERT INTO workers VALUES ($1, $2::text[], $3, now()) ON CONFLICT (name) DO UPDATE SET "
        "labels = $2::text[], body = $3",
        worker.worker(), TextArray(worker.labels()), Bytes{status.SerializeAsString()});
    sql.Run(
        "UPDATE steps SET worker = NULL, lease_expiry = '-infinity' WHERE worker = $1 AND id || "
        "'#' || fence <> ALL($2::text[])",
        worker.worker(), LeaseNames(worker.running()));
    Notify(sql, kStepsTopic);
    return absl::OkStatus();
  }));
  return Renew(worker.worker(), worker.running());
}

absl::StatusOr<StepQueue::Claimed> StepQueue::Claim(const v1::AttendRequest& worker) {
  Claimed claimed;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    const pqxx::result rows =
        sql.Run(R"(
        WITH held AS (SELECT id, task_id, fence, lease_expiry FROM steps WHERE worker = $1),
        free AS MATERIALIZED (
          SELECT id FROM steps WHERE lease_expiry < now() AND fence < $2 AND labels <@ $3::text[]
            -- A worker that is frozen keeps its stream, and would use up every lease of a step.
            AND NOT EXISTS (SELECT FROM workers WHERE name = $1 AND expiry < now())
          ORDER BY turn, number
          LIMIT least($4::bigint, greatest(0, $5 - (SELECT count(*) FROM held WHERE lease_expiry >= now())))
          FOR UPDATE SKIP LOCKED),
        taken AS (
          UPDATE steps SET worker = $1, fence = fence + 1, lease_expiry = now() + make_interval(secs => $6)
          WHERE id = ANY(ARRAY(SELECT id FROM free)) RETURNING id, task_id, fence, body)
        SELECT id, task_id, fence, body, coalesce((SELECT credentials FROM tasks WHERE id = task_id),
          (SELECT credentials FROM recons WHERE id = task_id), (SELECT credentials FROM deliberations WHERE id = task_id)) FROM taken
        UNION ALL SELECT id, task_id, fence, NULL, NULL FROM held WHERE id NOT IN (SELECT id FROM taken))",
                worker.worker(), kMaxLeases, TextArray(worker.labels()), kMaxClaim,
                worker.draining() ? 0 : worker.slots(), lease_time_);
    for (const auto row : rows) {
      const v1::Lease lease = ReadLease(row);
      if (row[3].is_null()) {
        claimed.held.emplace(lease.step_id(), lease.fence());
        continue;
      }
      v1::Assignment& assignment = claimed.assignments.emplace_back();
      *assignment.mutable_lease() = lease;
      *assignment.mutable_step() = ReadMessage<v1::Step>(row[3]);
      assignment.set_resumed(lease.fence() > 1);
      GiveKeys(keys_, ReadBytes(row[4]), assignment);
    }
    if (claimed.assignments.size() == kMaxClaim) Notify(sql, kStepsTopic);
    return absl::OkStatus();
  }));
  return claimed;
}

absl::Status StepQueue::Renew(const std::string& worker,
                              const google::protobuf::RepeatedPtrField<v1::Lease>& leases) {
  return database_.Query([&](Sql& sql) {
    // A locked row is being completed or claimed, and waiting for it could deadlock.
    sql.Run(R"(
        WITH seen AS (UPDATE workers SET expiry = now() + make_interval(secs => $3) WHERE name = $1)
        UPDATE steps SET lease_expiry = now() + make_interval(secs => $3) WHERE id = ANY(ARRAY(
          SELECT id FROM steps WHERE worker = $1 AND id || '#' || fence = ANY($2::text[]) FOR NO KEY UPDATE SKIP LOCKED)))",
            worker, LeaseNames(leases), lease_time_);
    return absl::OkStatus();
  });
}

absl::StatusOr<bool> StepQueue::Holds(const std::string& prefix, const v1::Lease& lease) {
  return database_.Ask<bool>([&](Sql& sql) {
    return !sql.Run(
                   "SELECT FROM steps WHERE id = $2 AND task_id = $3 AND fence = $4 AND "
                   "starts_with(worker, $1)",
                   prefix, lease.step_id(), lease.task_id(), lease.fence())
                .empty();
  });
}

absl::StatusOr<bool> StepQueue::WorksIn(const std::string& prefix, const std::string& project_id) {
  return database_.Ask<bool>([&](Sql& sql) {
    return !sql.Run("SELECT FROM steps WHERE project_id = $2 AND starts_with(worker, $1) LIMIT 1",
                    prefix, project_id)
                .empty();
  });
}

absl::StatusOr<std::vector<v1::Lease>> StepQueue::FindExhausted() {
  std::vector<v1::Lease> leases;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    for (const auto row :
         sql.Run("SELECT id, task_id, fence FROM steps WHERE fence >= $1 AND lease_expiry < now()",
                 kMaxLeases)) {
      leases.push_back(ReadLease(row));
    }
    return absl::OkStatus();
  }));
  return leases;
}

absl::Status StepQueue::SaveCheckpoint(const v1::SaveCheckpointRequest& request) {
  return database_.Transact([&](Sql& sql) {
    SettleCalls(sql, request.calls());
    const pqxx::result saved =
        sql.Run(R"(
        INSERT INTO checkpoints SELECT id, $3, $4 FROM steps WHERE id = $1 AND fence = $2 FOR SHARE
        ON CONFLICT (step_id, index) DO UPDATE SET body = $4)",
                request.lease().step_id(), request.lease().fence(), request.index(),
                Bytes{request.checkpoint().SerializeAsString()});
    return saved.affected_rows() == 1 ? absl::OkStatus() : LeaseGone();
  });
}

absl::StatusOr<std::optional<v1::Checkpoint>> StepQueue::ReadCheckpoint(const v1::Lease& lease,
                                                                        int index) {
  std::optional<v1::Checkpoint> checkpoint;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    const pqxx::result found = sql.Run(
        "SELECT (SELECT body FROM checkpoints WHERE step_id = $1 AND index = $3) FROM steps WHERE "
        "id = $1 AND fence = $2",
        lease.step_id(), lease.fence(), index);
    if (found.empty()) return LeaseGone();
    if (!found[0][0].is_null()) checkpoint = ReadMessage<v1::Checkpoint>(found[0][0]);
    return absl::OkStatus();
  }));
  return checkpoint;
}

absl::StatusOr<std::vector<v1::WorkerStatus>> StepQueue::ListWorkers() {
  std::vector<v1::WorkerStatus> workers;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    for (const auto row : sql.Run(R"(
        SELECT body, coalesce(busy, 0), coalesce(tasks, '') FROM workers LEFT JOIN (
          SELECT worker, count(*) AS busy, string_agg(DISTINCT task_id, ' ') AS tasks
          FROM steps WHERE lease_expiry >= now() GROUP BY worker) AS held ON worker = name
        WHERE expiry > now() ORDER BY name)")) {
      v1::WorkerStatus& worker = workers.emplace_back(ReadMessage<v1::WorkerStatus>(row[0]));
      worker.set_busy_slots(row[1].as<int>());
      for (const std::string_view id : absl::StrSplit(row[2].view(), ' ', absl::SkipEmpty()))
        worker.add_task_ids(id);
    }
    return absl::OkStatus();
  }));
  return workers;
}

absl::StatusOr<bool> StepQueue::LacksWorker(const std::string& task_id) {
  bool lacks = false;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    lacks = !sql.Run(
                    "SELECT FROM steps WHERE task_id = $1 AND NOT EXISTS "
                    "(SELECT FROM workers WHERE expiry > now() AND steps.labels <@ workers.labels)",
                    task_id)
                 .empty();
    return absl::OkStatus();
  }));
  return lacks;
}

void QueueStep(Sql& sql, const v1::Step& step) {
  sql.Run(R"(
        INSERT INTO steps (id, task_id, labels, body, project_id, turn) VALUES ($1, $2, $3::text[], $4, $5, greatest(
          (SELECT max(turn) + 1 FROM steps WHERE project_id = $5),
          coalesce((SELECT turn FROM steps WHERE fence = 0 AND project_id <> $5 ORDER BY turn LIMIT 1), (SELECT max(turn) FROM steps), 0))))",
          step.id(), step.task_id(), TextArray(step.labels()), Bytes{step.SerializeAsString()},
          step.project_id());
}

absl::Status TakeStep(Sql& sql, const v1::Lease& lease, bool only_if_expired) {
  const pqxx::result taken = sql.Run(
      "DELETE FROM steps WHERE id = $1 AND task_id = $2 AND fence = $3 AND fence > 0 AND (NOT $4 "
      "OR lease_expiry < now())",
      lease.step_id(), lease.task_id(), lease.fence(), only_if_expired);
  return taken.affected_rows() == 0 ? LeaseGone() : absl::OkStatus();
}

absl::Status LeaseGone() {
  return absl::AbortedError("the lease has ended, or has passed to another worker");
}

}  // namespace snodo
