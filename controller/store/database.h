// A pool of connections to PostgreSQL, whose schema it keeps up to date.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>

#include <memory>
#include <semaphore>
#include <string>
#include <vector>

#include "common/base/status.h"

namespace snodo {

class Sql;
struct Connection;

// Thread-safe. UNAVAILABLE means that trying again may work, and that a transaction may or may
// not have committed. `work` must not use the Database again, or the pool could run dry.
class Database {
 public:
  using Work = absl::FunctionRef<absl::Status(Sql&)>;

  // `address` is a libpq connection string. Applies the migrations that the database lacks.
  static absl::StatusOr<std::unique_ptr<Database>> Open(std::string address);
  ~Database();

  // One transaction, committed if `work` succeeds.
  absl::Status Transact(Work work);
  // Each statement commits by itself.
  absl::Status Query(Work work);

  // The same, for work that gives an answer.
  template <typename T>
  absl::StatusOr<T> Ask(absl::FunctionRef<absl::StatusOr<T>(Sql&)> work) {
    absl::StatusOr<T> answer;
    ABSL_RETURN_IF_ERROR(Query([&](Sql& sql) { return (answer = work(sql)).status(); }));
    return answer;
  }

  const std::string& address() const { return address_; }

 private:
  static constexpr int kMaxConnections = 12;

  explicit Database(std::string address);
  absl::Status WithConnection(absl::FunctionRef<absl::Status(Connection&)> work);

  const std::string address_;
  std::counting_semaphore<> free_{kMaxConnections};
  absl::Mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

// A position in a list that is ordered by a number. An empty token is the start.
struct Page {
  static absl::StatusOr<Page> Parse(int size, const std::string& token, int max_size);
  // The token for what follows a page of `rows` rows that ended at `last`.
  std::string NextToken(size_t rows, int64_t last) const;

  int size = 0;
  std::optional<int64_t> after;
};

}  // namespace snodo
