#include "controller/store/plan_store.h"

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/task/plan.h"
#include "controller/engine/integration.h"
#include "controller/store/audit_store.h"
#include "controller/store/credentials.h"
#include "controller/store/notifier.h"
#include "controller/store/sql.h"

namespace snodo {
namespace {

constexpr int kPlansInPage = 20;

absl::Status Overtaken() { return absl::AbortedError("the plan has changed; try again"); }

absl::Status NoSuchPlan(const PlanId& id) {
  return NotFound("no plan or job `", FirstLine(id.key, 110), "` has been run in this project");
}

// Empty if there is none.
template <typename Message>
Message FirstOf(const pqxx::result& rows) {
  return rows.empty() ? Message() : ReadMessage<Message>(rows[0][0]);
}

v1::PlanEntry LockEntry(Sql& sql, const PlanId& id, const std::string& key) {
  return FirstOf<v1::PlanEntry>(sql.Run(
      "SELECT body FROM plan_entries WHERE project_id = $1 AND plan = $2 AND key = $3 FOR UPDATE",
      id.project_id, id.key, key));
}

// Leaves its spec as it is.
void SaveEntry(Sql& sql, const PlanId& id, const v1::PlanEntry& entry) {
  sql.Run(
      "INSERT INTO plan_entries (project_id, plan, key, body, spec) VALUES ($1, $2, $3, $4, '') ON "
      "CONFLICT (project_id, plan, key) DO UPDATE SET body = $4",
      id.project_id, id.key, entry.key(), Bytes{entry.SerializeAsString()});
}

v1::Integration FindIntegration(Sql& sql, const std::string& project_id,
                                const std::string& branch) {
  return FirstOf<v1::Integration>(sql.Run(
      "SELECT body FROM integrations WHERE project_id = $1 AND branch = $2", project_id, branch));
}

v1::Integration LockIntegration(Sql& sql, const std::string& project_id,
                                const std::string& branch) {
  sql.Lock(absl::StrCat("integration ", project_id, " ", branch));
  return FindIntegration(sql, project_id, branch);
}

void SaveIntegration(Sql& sql, const std::string& project_id, const v1::Integration& integration) {
  sql.Run(
      "INSERT INTO integrations VALUES ($1, $2, $3) ON CONFLICT (project_id, branch) DO UPDATE SET "
      "body = $3",
      project_id, integration.branch(), Bytes{integration.SerializeAsString()});
}

// Entries first: a task that is seen to have landed is then seen on the branch too.
void AddParts(Sql& sql, v1::Plan& plan) {
  for (const auto row :
       sql.Run("SELECT body FROM plan_entries WHERE project_id = $1 AND plan = $2 ORDER BY number",
               plan.project_id(), plan.key()))
    *plan.add_entries() = ReadMessage<v1::PlanEntry>(row[0]);
  *plan.mutable_integration() = FindIntegration(sql, plan.project_id(), plan.branch());
}

// Its next revision, if the stored one is `plan`'s.
absl::Status SavePlan(Sql& sql, v1::Plan plan, const std::string& sealed) {
  const PlanId id{plan.project_id(), plan.key()};
  plan.clear_entries();
  plan.clear_integration();
  plan.set_revision(plan.revision() + 1);
  const pqxx::result saved =
      sql.Run(R"(
      INSERT INTO plans (project_id, key, revision, run_id, running, body, credentials) VALUES ($1, $2, $3, $4, $5, $6, $7)
      ON CONFLICT (project_id, key) DO UPDATE SET revision = $3, run_id = $4, running = $5, body = $6,
        credentials = CASE WHEN $5 THEN coalesce(plans.credentials, $7) END
      WHERE plans.revision = $3 - 1)",
              id.project_id, id.key, plan.revision(), plan.run_id(), IsRunning(plan),
              Bytes{plan.SerializeAsString()}, Bytes{sealed});
  if (saved.affected_rows() == 0) return Overtaken();
  Notify(sql, id.Topic());
  Notify(sql, id.WatchTopic());
  return absl::OkStatus();
}

// Empty if there is none.
v1::Plan LockPlan(Sql& sql, const PlanId& id) {
  return FirstOf<v1::Plan>(
      sql.Run("SELECT body FROM plans WHERE project_id = $1 AND key = $2 FOR NO KEY UPDATE",
              id.project_id, id.key));
}

}  // namespace

std::string PlanId::Topic() const { return "plan " + HashFields({project_id, key}); }

absl::Status TracePlanTask(Sql& sql, const v1::Task& before, const v1::Task& task) {
  const PlanId id{task.project_id(), task.plan().plan()};
  if (v1::PlanEntry entry = LockEntry(sql, id, task.plan().entry()); entry.task_id() == task.id()) {
    const std::string earlier = entry.SerializeAsString();
    TraceTask(entry, before, task);
    if (entry.SerializeAsString() != earlier) {
      SaveEntry(sql, id, entry);
      Notify(sql, id.WatchTopic());
    }
    if (PlanStatusOf(before) != PlanStatusOf(task)) Notify(sql, id.Topic());
  }
  if (task.state() == before.state() || !MovesIntegration(task)) return absl::OkStatus();
  v1::Integration integration = LockIntegration(sql, id.project_id, task.plan().branch());
  if (integration.branch().empty()) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(MoveIntegration(integration, task));
  SaveIntegration(sql, id.project_id, integration);
  return absl::OkStatus();
}

absl::Status SavePlanMove(Sql& sql, const v1::Plan& before, const PlanMove& move) {
  const PlanId id{before.project_id(), before.key()};
  if (LockPlan(sql, id).run_id() != before.run_id()) return Overtaken();
  ABSL_RETURN_IF_ERROR(SavePlan(sql, move.plan, ""));
  if (move.entry) {
    v1::PlanEntry entry = LockEntry(sql, id, move.entry->key());
    if (entry.task_revision() != move.entry->task_revision()) return Overtaken();
    entry.set_key(move.entry->key());
    entry.set_run_id(move.entry->run_id());
    entry.set_task_id(move.entry->task_id());
    entry.set_spec_hash(move.entry->spec_hash());
    entry.set_superseded(move.entry->superseded());
    SaveEntry(sql, id, entry);
  }
  const std::string earlier = before.integration().SerializeAsString();
  if (move.plan.integration().SerializeAsString() == earlier) return absl::OkStatus();
  if (LockIntegration(sql, id.project_id, before.branch()).SerializeAsString() != earlier)
    return Overtaken();
  SaveIntegration(sql, id.project_id, move.plan.integration());
  return absl::OkStatus();
}

absl::Status PlanStore::Begin(const PlanLaunch& launch) {
  const PlanId id{launch.request.project_id(), PlanKey(launch.request)};
  return database_.Transact([&](Sql& sql) -> absl::Status {
    sql.Lock(id.Topic());
    v1::Plan held = LockPlan(sql, id);
    if (IsRunning(held) || held.run_id() == launch.run_id) return absl::OkStatus();
    for (const auto row :
         sql.Run("SELECT body FROM plan_entries WHERE project_id = $1 AND plan = $2 FOR UPDATE",
                 id.project_id, id.key))
      *held.add_entries() = ReadMessage<v1::PlanEntry>(row[0]);
    *held.mutable_integration() =
        LockIntegration(sql, id.project_id, IntegrationBranch(held, launch.request));
    ABSL_ASSIGN_OR_RETURN(const PlanMove move, StartPlan(held, launch, absl::Now()));
    ABSL_RETURN_IF_ERROR(SavePlan(
        sql, move.plan, SealCredentials(keys_, launch.request.launch().credentials(), id.Topic())));

    // Rows are updated in place, so that a task which is waiting for its entry still finds it.
    std::vector<std::string> keys;
    for (v1::PlanEntry entry : move.plan.entries()) {
      const std::string spec = std::exchange(*entry.mutable_spec(), "");
      sql.Run(R"(
          INSERT INTO plan_entries (project_id, plan, key, body, spec) VALUES ($1, $2, $3, $4, $5)
          ON CONFLICT (project_id, plan, key) DO UPDATE SET body = $4, spec = $5, number = DEFAULT)",
              id.project_id, id.key, keys.emplace_back(entry.key()),
              Bytes{entry.SerializeAsString()}, Bytes{spec});
    }
    sql.Run(
        "DELETE FROM plan_entries WHERE project_id = $1 AND plan = $2 AND key <> ALL($3::text[])",
        id.project_id, id.key, keys);
    SaveIntegration(sql, id.project_id, move.plan.integration());
    Notify(sql, kPlansTopic);
    return AppendEvents(sql, id.project_id, move.events);
  });
}

absl::Status PlanStore::Commit(const v1::Plan& before, const PlanMove& move) {
  return database_.Transact([&](Sql& sql) -> absl::Status {
    ABSL_RETURN_IF_ERROR(SavePlanMove(sql, before, move));
    return AppendEvents(sql, before.project_id(), move.events);
  });
}

absl::Status PlanStore::Delete(const PlanId& id, const std::string& person) {
  return database_.Transact([&](Sql& sql) {
    const v1::Plan plan = LockPlan(sql, id);
    if (plan.key().empty()) return absl::OkStatus();
    if (IsRunning(plan))
      return FailedPrecondition("the plan is running; stop it with `snodo plan cancel ",
                                plan.name(), "`");
    sql.Run("DELETE FROM plans WHERE project_id = $1 AND key = $2", id.project_id, id.key);
    if (!plan.branch().starts_with("queue/"))
      sql.Run("DELETE FROM integrations WHERE project_id = $1 AND branch = $2", id.project_id,
              plan.branch());
    return AppendEvents(sql, id.project_id,
                        {ProjectEvent("plan_deleted", {{"plan", id.key}, {"by", person}})});
  });
}

absl::StatusOr<v1::Plan> PlanStore::Read(const PlanId& id) {
  v1::Plan plan;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    plan = FirstOf<v1::Plan>(sql.Run(
        "SELECT body FROM plans WHERE project_id = $1 AND $2 IN (key, run_id) ORDER BY key <> $2",
        id.project_id, id.key));
    if (plan.key().empty()) return NoSuchPlan(id);
    AddParts(sql, plan);
    return absl::OkStatus();
  }));
  return plan;
}

absl::Status PlanStore::List(const v1::ListPlansRequest& request, v1::ListPlansResponse& response) {
  ABSL_ASSIGN_OR_RETURN(const Page page,
                        Page::Parse(request.page_size(), request.page_token(), kPlansInPage));
  return database_.Query([&](Sql& sql) {
    const pqxx::result rows = sql.Run(
        "SELECT number, body FROM plans WHERE project_id = $1 AND number > $2 ORDER BY number "
        "LIMIT $3",
        request.project_id(), page.after.value_or(0), page.size);
    for (const auto row : rows) {
      AddParts(sql, *response.add_plans() = ReadMessage<v1::Plan>(row[1]));
      response.set_next_page_token(page.NextToken(rows.size(), row[0].as<int64_t>()));
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<std::vector<PlanId>> PlanStore::ListRunning() {
  std::vector<PlanId> ids;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    for (const auto row :
         sql.Run("SELECT project_id, key FROM plans WHERE running ORDER BY number"))
      ids.push_back({ReadText(row[0]), ReadText(row[1])});
    return absl::OkStatus();
  }));
  return ids;
}

absl::StatusOr<std::string> PlanStore::ReadSpec(const PlanId& id, const std::string& entry) {
  std::string spec;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    for (const auto row :
         sql.Run("SELECT spec FROM plan_entries WHERE project_id = $1 AND plan = $2 AND key = $3",
                 id.project_id, id.key, entry))
      spec = ReadBytes(row[0]);
    return absl::OkStatus();
  }));
  return spec;
}

absl::StatusOr<v1::Credentials> PlanStore::ReadCredentials(const PlanId& id) {
  v1::Credentials credentials;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    for (const auto row :
         sql.Run("SELECT credentials FROM plans WHERE project_id = $1 AND key = $2", id.project_id,
                 id.key))
      credentials = OpenCredentials(keys_, ReadBytes(row[0]), id.Topic());
    return absl::OkStatus();
  }));
  return credentials;
}

absl::StatusOr<v1::Integration> PlanStore::ReadIntegration(const std::string& project_id,
                                                           const std::string& branch) {
  v1::Integration integration;
  ABSL_RETURN_IF_ERROR(database_.Query([&](Sql& sql) {
    integration = FindIntegration(sql, project_id, branch);
    return integration.branch().empty()
               ? FailedPrecondition("the plan of ", branch, " has been deleted")
               : absl::OkStatus();
  }));
  return integration;
}

}  // namespace snodo
