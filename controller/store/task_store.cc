#include "controller/store/task_store.h"

#include <absl/log/log.h>
#include <absl/time/clock.h>

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "common/task/task.h"
#include "controller/engine/budget.h"
#include "controller/engine/draft.h"
#include "controller/engine/lane.h"
#include "controller/engine/predicate.h"
#include "controller/store/attestation_store.h"
#include "controller/store/audit_store.h"
#include "controller/store/credentials.h"
#include "controller/store/errand_queue.h"
#include "controller/store/notifier.h"
#include "controller/store/outbox.h"
#include "controller/store/plan_store.h"
#include "controller/store/sql.h"
#include "controller/store/step_queue.h"

namespace snodo {
namespace {

// Locks are taken in this order: lane, task, its validation, plan, its entry, integration branch,
// steps, waves, session, agent, audit chain.

constexpr size_t kProgressLineBytes = 500;

// Empty if there is none.
v1::Task LockTask(Sql& sql, const std::string& id) {
  const pqxx::result found = sql.Run("SELECT body FROM tasks WHERE id = $1 FOR NO KEY UPDATE", id);
  return found.empty() ? v1::Task() : ReadMessage<v1::Task>(found[0][0]);
}

std::string LaneOf(const v1::Task& task) {
  if (PlaceInLane(task) == LanePlace::kOutside) return "";
  const v1::Checkout& target = task.checkout();
  const Destination destination = DestinationOf(task);
  const std::string& place =
      destination == Destination::kCheckout ? target.path() : target.remote().url();
  return HashFields({task.project_id(), place, target.branch()});
}

void LoadContext(Sql& sql, const v1::Task& task, const input::Any& input, Context& context) {
  const auto* submit = std::get_if<input::Submit>(&input);
  const std::string& project_id = submit != nullptr ? submit->project_id : task.project_id();
  const std::string& validation_id =
      submit != nullptr ? submit->validation_id : task.validation_id();
  if (submit != nullptr && !validation_id.empty())
    context.validation = LockTask(sql, validation_id);
  for (const auto row :
       sql.Run("SELECT key, body FROM memos WHERE project_id = $1 AND scope IN ($2, $3, $4)",
               project_id, task.id(), validation_id, BlockerScope(task, input))) {
    context.memos.emplace(ReadText(row[0]), ReadMessage<v1::Verdict>(row[1]));
  }
  if (!NeedsWaves(input)) return;
  if (submit == nullptr) sql.Lock("waves " + project_id);
  for (const auto row :
       sql.Run("SELECT body FROM waves WHERE project_id = $1 ORDER BY number DESC LIMIT 50",
               project_id)) {
    context.waves.push_back(ReadMessage<v1::Wave>(row[0]));
  }
}

// `sealed` is empty to keep the credentials that the task has.
absl::Status SaveTask(Sql& sql, const v1::Task& task, bool is_new, const std::string& sealed) {
  const std::string body = task.SerializeAsString();
  // What a resumed task needs comes with the command that resumes it.
  const bool needs_keys = !IsAtRest(task) || !task.open_steps().empty();
  const std::optional<absl::Time> due =
      task.has_offer_expire_time() ? FromProto(task.offer_expire_time()) : EndOfTime(task);
  const std::optional<int64_t> timer =
      due ? std::optional(absl::ToUnixSeconds(*due) + 1) : std::nullopt;
  if (is_new && sql.Run("INSERT INTO tasks (id, project_id, session_id, revision, body) VALUES "
                        "($1, $2, $3, 0, '') ON CONFLICT DO NOTHING",
                        task.id(), task.project_id(), task.session_id())
                        .affected_rows() == 0) {
    return absl::UnavailableError("the same request is being handled elsewhere");
  }
  sql.Run(R"(
      UPDATE tasks SET revision = $2, body = $3, update_time = now(), has_questions = $4,
        credentials = CASE WHEN $5 THEN coalesce(nullif($6, ''::bytea), credentials) END,
        lane = nullif($7, ''), lane_front = $8, timer = to_timestamp($9), busy_for = nullif($10, ''), open = $11,
        lane_position = CASE WHEN $7 <> '' THEN coalesce(lane_position, nextval('lane_positions')) END
      WHERE id = $1)",
          task.id(), task.revision(), Bytes{body}, !task.pending_decisions().empty(), needs_keys,
          Bytes{sealed}, LaneOf(task), PlaceInLane(task) == LanePlace::kFront, timer,
          IsAtRest(task) ? "" : task.submitter(), !IsClosed(task));
  return absl::OkStatus();
}

absl::Status SaveSteps(Sql& sql, const v1::Task& before, const Mutation& mutation,
                       const Transition& next) {
  std::vector<std::string> withdrawn;
  for (const v1::OpenStep& step : before.open_steps()) {
    const bool finished = mutation.lease && mutation.lease->step_id() == step.id();
    if (!finished && FindById(next.task.open_steps(), step.id()) == nullptr)
      withdrawn.push_back(step.id());
  }
  if (!withdrawn.empty()) sql.Run("DELETE FROM steps WHERE id = ANY($1::text[])", withdrawn);
  for (const v1::Step& step : next.steps) QueueStep(sql, step);
  for (const SpentToken& token : next.spent_tokens) {
    if (sql.Run("INSERT INTO spent_tokens VALUES ($1, $2) ON CONFLICT DO NOTHING", token.token_id,
                token.step_id)
            .affected_rows() == 0) {
      return absl::PermissionDeniedError("the validation token has already been spent");
    }
  }
  if (mutation.lease || !withdrawn.empty() || !next.steps.empty()) Notify(sql, kStepsTopic);
  return absl::OkStatus();
}

void SaveLog(Sql& sql, const std::string& task_id, const std::vector<v1::Progress>& lines) {
  for (const v1::Progress& line : lines) {
    sql.Run("INSERT INTO task_log (task_id, body) VALUES ($1, $2)", task_id,
            Bytes{line.SerializeAsString()});
  }
  Notify(sql, task_id);
}

// What outlives the task: verdicts, waves, and its traces in jobs, sessions and agent memory.
void SaveRecords(Sql& sql, const v1::Task& before, const Transition& next) {
  const v1::Task& task = next.task;
  const std::string& project_id = task.project_id();
  const std::string& mode = task.rules().mode().id();
  for (const Memo& memo : next.memos) {
    sql.Run("INSERT INTO memos VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING", project_id,
            memo.scope, memo.key, memo.standing, Bytes{memo.verdict.SerializeAsString()});
  }
  if (next.wave) {
    sql.Run(
        "INSERT INTO waves (project_id, id, body) VALUES ($1, $2, $3) ON CONFLICT (project_id, id) "
        "DO UPDATE SET body = $3",
        project_id, next.wave->id(), Bytes{next.wave->SerializeAsString()});
  }
  if (task.jobs_size() > before.jobs_size()) {
    sql.Run("INSERT INTO jobs (id, project_id, task_id) VALUES ($1, $2, $3)",
            task.jobs().rbegin()->id(), project_id, task.id());
    sql.Run(
        "UPDATE sessions SET current_task_id = $2, update_time = now() WHERE id = $1 AND "
        "project_id = $3",
        task.session_id(), task.id(), project_id);
  }
  if (before.id().empty() && !task.has_imported() && !task.has_inquiry()) {
    sql.Run(
        "INSERT INTO agents (project_id, mode) VALUES ($1, $2) ON CONFLICT (project_id, mode) "
        "DO UPDATE SET task_count = agents.task_count + 1, last_use_time = now()",
        project_id, mode);
  }
  if (!next.memory_note.empty()) {
    sql.Run(R"(
        WITH agent AS (
          UPDATE agents SET note_count = note_count + 1 - (SELECT count(*) FROM agent_notes WHERE project_id = $1 AND mode = $2 AND task_id = $3)
          WHERE project_id = $1 AND mode = $2 RETURNING thread_id)
        INSERT INTO agent_notes (project_id, mode, thread_id, task_id, note) SELECT $1, $2, thread_id, $3, $4 FROM agent
        ON CONFLICT (project_id, mode, task_id) DO UPDATE SET note = $4)",
            project_id, mode, task.id(), next.memory_note);
  }
}

}  // namespace

absl::StatusOr<TaskStore::Applied> TaskStore::ApplyIn(Sql& sql, const Mutation& mutation,
                                                      const input::Any& input) {
  const v1::Task before = LockTask(sql, mutation.task_id);
  if (std::ranges::contains(before.request_ids(), mutation.request_id))
    return Applied{.transition = {.task = before}};
  if (mutation.lease)
    ABSL_RETURN_IF_ERROR(TakeStep(sql, *mutation.lease, mutation.lease_must_be_expired));
  Context context{.now = absl::Now(),
                  .nonce = RandomHex(32),
                  .signer = keys_,
                  .person = mutation.person,
                  .member = mutation.member};
  LoadContext(sql, before, input, context);
  ABSL_ASSIGN_OR_RETURN(Transition next, Advance(before, input, context));
  v1::Task& task = next.task;
  if (!mutation.request_id.empty()) task.add_request_ids(mutation.request_id);

  if (mutation.beside) {
    ABSL_RETURN_IF_ERROR(mutation.beside(sql, next.events));
  }
  QueueNotices(sql, keys_, before, task, mutation.credentials);
  ABSL_RETURN_IF_ERROR(SaveTask(
      sql, task, before.id().empty(),
      SealCredentials(keys_, mutation.credentials.value_or(v1::Credentials()), task.id())));
  if (next.validation) ABSL_RETURN_IF_ERROR(SaveTask(sql, *next.validation, /*is_new=*/false, ""));
  if (task.has_plan()) ABSL_RETURN_IF_ERROR(TracePlanTask(sql, before, task));
  SaveErrand(sql, before, task);
  ABSL_RETURN_IF_ERROR(SaveSteps(sql, before, mutation, next));
  SaveLog(sql, task.id(), next.progress);
  if (!LaneOf(task).empty() || !LaneOf(before).empty()) Notify(sql, kLanesTopic);
  SaveRecords(sql, before, next);
  ABSL_RETURN_IF_ERROR(AppendEvents(sql, task.project_id(), next.events));
  if (EarnsAttestation(before, next)) ABSL_RETURN_IF_ERROR(SaveAttestation(sql, keys_, task));

  std::string lane = LaneOf(task) == LaneOf(before) ? "" : LaneOf(task) + LaneOf(before);
  return Applied{std::move(next), /*changed=*/true, std::move(lane)};
}

absl::StatusOr<v1::Task> TaskStore::Apply(const Mutation& mutation, const input::Any& input) {
  Applied applied;
  ABSL_RETURN_IF_ERROR(database_.Transact([&](Sql& sql) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(applied, ApplyIn(sql, mutation, input));
    return absl::OkStatus();
  }));
  if (applied.changed && on_commit_) on_commit_(applied.transition);
  // If this fails, the sweep does it.
  if (!applied.lane.empty()) AdvanceLane(applied.lane).IgnoreError();
  return std::move(applied.transition.task);
}

absl::Status TaskStore::AdvanceLane(const std::string& lane) {
  return database_.Transact([&](Sql& sql) {
    sql.Lock(lane);
    const pqxx::result first = sql.Run(
        "SELECT id, lane_front FROM tasks WHERE lane = $1 ORDER BY lane_front DESC, lane_position "
        "LIMIT 1",
        lane);
    if (first.empty() || first[0][1].as<bool>()) return absl::OkStatus();
    const v1::Task task = LockTask(sql, ReadText(first[0][0]));
    input::LaneTurn turn;
    if (!task.lane().behind().empty()) {
      turn.founded =
          IsFoundedOn(task, ReadMessage<v1::Task>(sql.Run("SELECT body FROM tasks WHERE id = $1",
                                                          task.lane().behind())[0][0]));
    }
    return ApplyIn(sql, {.task_id = task.id()}, turn).status();
  });
}

absl::Status TaskStore::AddProgress(const v1::Lease& lease, const std::vector<std::string>& lines) {
  return database_.Transact([&](Sql& sql) {
    const v1::Task task = LockTask(sql, lease.task_id());
    if (sql.Run("SELECT FROM steps WHERE id = $1 AND task_id = $2 AND fence = $3", lease.step_id(),
                lease.task_id(), lease.fence())
            .empty()) {
      return LeaseGone();
    }
    std::vector<v1::Progress> progress(lines.size());
    for (size_t i = 0; i < lines.size(); ++i) {
      progress[i].set_job_id(task.jobs().rbegin()->id());
      *progress[i].mutable_time() = ToProto(absl::Now());
      progress[i].set_text("  " + FirstLine(Scrub(task, lines[i]), kProgressLineBytes));
    }
    SaveLog(sql, task.id(), progress);
    return absl::OkStatus();
  });
}

absl::Status TaskStore::Sweep() {
  std::vector<std::string> due;
  std::vector<std::string> stuck_lanes;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    for (const auto row : sql.Run("SELECT id FROM tasks WHERE timer < now()"))
      due.push_back(ReadText(row[0]));
    for (const auto row : sql.Run("SELECT lane FROM tasks WHERE lane IS NOT NULL GROUP BY lane "
                                  "HAVING NOT bool_or(lane_front)")) {
      stuck_lanes.push_back(ReadText(row[0]));
    }
    return absl::OkStatus();
  }));
  absl::Status status;
  for (const std::string& id : due) status.Update(Apply({.task_id = id}, input::Tick{}).status());
  for (const std::string& lane : stuck_lanes) status.Update(AdvanceLane(lane));
  // Another controller got there first.
  return absl::IsAborted(status) ? absl::OkStatus() : status;
}

}  // namespace snodo
