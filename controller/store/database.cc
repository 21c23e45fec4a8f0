#include "controller/store/database.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>

#include "common/base/embedded.h"
#include "common/base/text.h"
#include "controller/store/sql.h"

namespace snodo {

const EmbeddedFiles& Migrations();

namespace {

constexpr int kDefaultPageSize = 50;

absl::Status Migrate(Sql& sql) {
  sql.Lock("migrations");
  sql.RunScript(
      "SET LOCAL client_min_messages = warning; CREATE TABLE IF NOT EXISTS migrations (name text "
      "PRIMARY KEY)");
  EmbeddedFiles pending = Migrations();
  for (const auto row : sql.Run("SELECT name FROM migrations")) {
    if (pending.erase(row[0].view()) == 0) {
      return FailedPrecondition("the database was written by a newer snodo (migration ",
                                row[0].view(), "); upgrade this one");
    }
  }
  for (const auto& [name, script] : pending) {
    sql.RunScript(script);
    sql.Run("INSERT INTO migrations VALUES ($1)", name);
  }
  return absl::OkStatus();
}

absl::StatusCode CodeOf(const pqxx::sql_error& error) {
  const std::string_view kind = error.sqlstate().substr(0, 2);
  // A lost connection, a deadlock, or a server that is stopping.
  if (kind == "08" || kind == "40" || kind == "57") return absl::StatusCode::kUnavailable;
  if (kind == "53") return absl::StatusCode::kResourceExhausted;
  return kind == "22" ? absl::StatusCode::kInvalidArgument : absl::StatusCode::kInternal;
}

}  // namespace

Database::Database(std::string address) : address_(std::move(address)) {}

Database::~Database() = default;

absl::StatusOr<std::unique_ptr<Database>> Database::Open(std::string address) {
  std::unique_ptr<Database> database(new Database(std::move(address)));
  ABSL_RETURN_IF_ERROR(database->Transact(Migrate));
  return database;
}

absl::Status Database::WithConnection(absl::FunctionRef<absl::Status(Connection&)> work) {
  free_.acquire();
  const absl::Cleanup release = [this] { free_.release(); };
  std::unique_ptr<Connection> connection;
  {
    const absl::MutexLock lock(mutex_);
    if (!idle_.empty()) {
      connection = std::move(idle_.back());
      idle_.pop_back();
    }
  }
  absl::Status status;
  const auto fail = [&](absl::StatusCode code, const std::exception& error) {
    status = {code, "database: " + FirstLine(ToUtf8(error.what()), 500)};
  };
  try {
    if (!connection) connection = std::make_unique<Connection>(address_);
    status = work(*connection);
  } catch (const pqxx::sql_error& error) {
    fail(CodeOf(error), error);
  } catch (const std::exception& error) {
    fail(absl::StatusCode::kInternal, error);
  }

  const absl::MutexLock lock(mutex_);
  if (connection && connection->link.is_open()) {
    idle_.push_back(std::move(connection));
    return status;
  }
  // The others most likely went with it.
  idle_.clear();
  return status.ok() ? status : absl::UnavailableError(status.message());
}

absl::Status Database::Transact(Work work) {
  return WithConnection([&](Connection& connection) -> absl::Status {
    pqxx::work transaction(connection.link);
    Sql sql(connection, transaction);
    ABSL_RETURN_IF_ERROR(work(sql));
    transaction.commit();
    return absl::OkStatus();
  });
}

absl::Status Database::Query(Work work) {
  return WithConnection([&](Connection& connection) {
    pqxx::nontransaction none(connection.link);
    Sql sql(connection, none);
    return work(sql);
  });
}

absl::StatusOr<Page> Page::Parse(int size, const std::string& token, int max_size) {
  Page page{.size = std::min(size > 0 ? size : kDefaultPageSize, max_size)};
  if (!token.empty() && !absl::SimpleAtoi(token, &page.after.emplace())) {
    return InvalidArgument("the page token is not one that this server gave");
  }
  return page;
}

std::string Page::NextToken(size_t rows, int64_t last) const {
  return rows < static_cast<size_t>(size) ? "" : absl::StrCat(last);
}

}  // namespace snodo
