#include "controller/store/council_store.h"

#include <absl/time/clock.h>

#include "common/base/text.h"
#include "common/task/deliberation.h"
#include "controller/engine/advice.h"
#include "controller/store/audit_store.h"
#include "controller/store/call_ledger.h"
#include "controller/store/credentials.h"
#include "controller/store/notifier.h"
#include "controller/store/sql.h"
#include "controller/store/step_queue.h"

namespace snodo {
namespace {

constexpr int kDeliberationsInPage = 500;

v1::Deliberation Summary(v1::Deliberation deliberation) {
  deliberation.set_problem(FirstLine(deliberation.problem(), 200));
  deliberation.clear_background();
  deliberation.clear_statements();
  deliberation.clear_decision();
  deliberation.clear_dissent();
  deliberation.clear_settings();
  deliberation.clear_execution();
  deliberation.clear_request_ids();
  return deliberation;
}

bool HasAdvice(const v1::Deliberation& deliberation) {
  return IsDecided(deliberation) && !deliberation.advised_task_id().empty();
}

// `sealed` is empty to keep the credentials that it has.
void Save(Sql& sql, const CouncilTransition& next, const std::string& sealed) {
  const v1::Deliberation& own = next.deliberation;
  const bool running = own.status() == v1::DELIBERATION_STATUS_RUNNING;
  sql.Run(R"(
      UPDATE deliberations SET body = $2, summary = $3, deadline = to_timestamp($4), advice_due = $5, busy_for = CASE WHEN $6 THEN $8 END,
        credentials = CASE WHEN $6 THEN coalesce(nullif($7, ''::bytea), credentials) END WHERE id = $1)",
          own.id(), Bytes{own.SerializeAsString()}, Bytes{Summary(own).SerializeAsString()},
          own.has_deadline() ? std::optional(own.deadline().seconds() + 1) : std::nullopt,
          HasAdvice(own), running, Bytes{sealed}, own.submitter());
  if (next.statement)
    sql.Run("INSERT INTO statements VALUES ($1, $2, $3)", own.id(), own.statements_size() - 1,
            Bytes{next.statement->SerializeAsString()});
  for (const v1::Step& step : next.steps) QueueStep(sql, step);
  if (!running) sql.Run("DELETE FROM steps WHERE task_id = $1", own.id());
  Notify(sql, kStepsTopic);
  Notify(sql, own.id());
}

}  // namespace

absl::StatusOr<CouncilTransition> CouncilStore::ApplyIn(Sql& sql, const Mutation& mutation,
                                                        const input::ForCouncil& input) {
  const std::string& id = mutation.task_id;
  if (const auto* convene = std::get_if<input::Convene>(&input))
    sql.Run("INSERT INTO deliberations (id, project_id) VALUES ($1, $2) ON CONFLICT DO NOTHING", id,
            convene->deliberation.project_id());
  const pqxx::result found =
      sql.Run("SELECT body FROM deliberations WHERE id = $1 FOR NO KEY UPDATE", id);
  if (found.empty()) return NotFound("there is no such deliberation");
  auto before = ReadMessage<v1::Deliberation>(found[0][0]);
  if (std::ranges::contains(before.request_ids(), mutation.request_id))
    return CouncilTransition{.deliberation = std::move(before)};
  if (std::holds_alternative<input::Convene>(input) && !before.id().empty())
    return absl::AlreadyExistsError("a deliberation with this id exists; start it again");
  if (mutation.lease)
    ABSL_RETURN_IF_ERROR(TakeStep(sql, *mutation.lease, mutation.lease_must_be_expired));
  ABSL_ASSIGN_OR_RETURN(CouncilTransition next,
                        AdvanceCouncil(std::move(before), input, absl::Now(), mutation.person));
  if (!mutation.request_id.empty()) next.deliberation.add_request_ids(mutation.request_id);
  if (mutation.beside) ABSL_RETURN_IF_ERROR(mutation.beside(sql, next.events));
  Save(sql, next, SealCredentials(keys_, mutation.credentials.value_or(v1::Credentials()), id));
  return next;
}

absl::Status CouncilStore::Apply(const Mutation& mutation, const input::ForCouncil& input) {
  CouncilTransition next;
  ABSL_RETURN_IF_ERROR(database_.Transact([&](Sql& sql) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(next, ApplyIn(sql, mutation, input));
    return AppendEvents(sql, next.deliberation.project_id(), next.events);
  }));
  // If this fails, the sweep does it.
  if (HasAdvice(next.deliberation)) HandOverAdvice(next.deliberation).IgnoreError();
  return absl::OkStatus();
}

absl::Status CouncilStore::HandOverAdvice(const v1::Deliberation& deliberation) {
  absl::Status given =
      tasks_
          .Apply({.task_id = deliberation.advised_task_id(), .request_id = deliberation.id()},
                 AdviceOf(deliberation))
          .status();
  if (!given.ok() && !absl::IsAborted(given)) return given;
  return database_.Query([&](Sql& sql) {
    sql.Run("UPDATE deliberations SET advice_due = false WHERE id = $1", deliberation.id());
    return absl::OkStatus();
  });
}

absl::StatusOr<v1::Deliberation> CouncilStore::Read(const std::string& project_id,
                                                    const std::string& id) {
  bool advice_due = false;
  auto read = database_.Ask<v1::Deliberation>([&](Sql& sql) -> absl::StatusOr<v1::Deliberation> {
    const pqxx::result found =
        sql.Run("SELECT body, advice_due FROM deliberations WHERE id = $1 AND project_id = $2", id,
                project_id);
    if (found.empty())
      return NotFound("this project has no deliberation `", FirstLine(id, 60),
                      "`; `snodo council list` shows them");
    auto deliberation = ReadMessage<v1::Deliberation>(found[0][0]);
    deliberation.clear_settings();
    deliberation.clear_execution();
    deliberation.clear_request_ids();
    AddRecordedUsage(sql, deliberation);
    advice_due = found[0][1].as<bool>();
    return deliberation;
  });
  // Whoever sees that it has ended must find its advice on the task.
  if (read.ok() && advice_due) ABSL_RETURN_IF_ERROR(HandOverAdvice(*read));
  return read;
}

absl::Status CouncilStore::List(const v1::ListDeliberationsRequest& request,
                                v1::ListDeliberationsResponse& response) {
  ABSL_ASSIGN_OR_RETURN(const Page page, Page::Parse(request.page_size(), request.page_token(),
                                                     kDeliberationsInPage));
  return database_.Query([&](Sql& sql) {
    const pqxx::result rows = sql.Run(
        "SELECT number, summary FROM deliberations WHERE project_id = $1 AND number < $2 ORDER BY "
        "number DESC LIMIT $3",
        request.project_id(), page.after.value_or(INT64_MAX), page.size);
    for (const auto row : rows)
      *response.add_deliberations() = ReadMessage<v1::Deliberation>(row[1]);
    response.set_next_page_token(NextToken(page, rows, 0));
    return absl::OkStatus();
  });
}

absl::StatusOr<v1::Statement> CouncilStore::ReadStatement(const std::string& id, int index) {
  return database_.Ask<v1::Statement>([&](Sql& sql) -> absl::StatusOr<v1::Statement> {
    const pqxx::result found =
        sql.Run("SELECT body FROM statements WHERE deliberation_id = $1 AND index = $2", id, index);
    if (found.empty()) return absl::DataLossError("a stored statement is missing");
    return ReadMessage<v1::Statement>(found[0][0]);
  });
}

absl::Status CouncilStore::Sweep() {
  ABSL_ASSIGN_OR_RETURN(const pqxx::result due, database_.Ask<pqxx::result>([](Sql& sql) {
    return sql.Run("SELECT body FROM deliberations WHERE deadline < now() OR advice_due");
  }));
  absl::Status status;
  for (const auto row : due) {
    const auto deliberation = ReadMessage<v1::Deliberation>(row[0]);
    status.Update(HasAdvice(deliberation) ? HandOverAdvice(deliberation)
                                          : Apply({.task_id = deliberation.id()}, input::Tick{}));
  }
  // Another controller got there first.
  return absl::IsAborted(status) ? absl::OkStatus() : status;
}

}  // namespace snodo
