// Runs statements. For the store's own files: nothing outside this folder sees SQL.
//
//   for (const auto row : sql.Run("SELECT body FROM steps WHERE task_id = $1", id)) ...
#pragma once

#include <absl/time/time.h>

#include <pqxx/pqxx>
#include <string>
#include <unordered_map>

#include "common/base/status.h"
#include "controller/store/database.h"

namespace snodo {

struct Connection {
  // Both ends notice within seconds if the link is cut, so that its locks are let go.
  explicit Connection(const std::string& address);

  pqxx::connection link;
  // Names of prepared statements, by the address of their text.
  std::unordered_map<const char*, std::string> prepared;
};

// Marks a parameter as bytea.
struct Bytes {
  std::string_view data;
};

// Throws what libpqxx throws; Database turns that into a Status.
class Sql {
 public:
  Sql(Connection& connection, pqxx::transaction_base& transaction)
      : connection_(connection), transaction_(transaction) {}

  // `statement` must be a literal, so values can reach it only as parameters.
  template <size_t N, typename... Args>
  pqxx::result Run(const char (&statement)[N], const Args&... args) {
    pqxx::params params(transaction_);
    (Bind(params, args), ...);
    return Execute(statement, params);
  }

  // Several statements with no parameters.
  void RunScript(std::string_view script) { transaction_.exec(script); }

  // Held until the transaction ends.
  void Lock(const std::string& name) {
    Run("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", name);
  }

 private:
  template <typename T>
  static void Bind(pqxx::params& params, const T& value) {
    params.append(value);
  }
  static void Bind(pqxx::params& params, const Bytes& value) {
    // libpq would take a null pointer for NULL.
    params.append(pqxx::binary_cast(value.data.empty() ? std::string_view("") : value.data));
  }
  // As seconds.
  static void Bind(pqxx::params& params, absl::Duration value) {
    params.append(absl::StrCat(absl::ToDoubleSeconds(value)));
  }
  pqxx::result Execute(const char* statement, const pqxx::params& params);

  Connection& connection_;
  pqxx::transaction_base& transaction_;
};

std::string ReadText(const pqxx::field_ref& field);
std::string ReadBytes(const pqxx::field_ref& field);
// Takes `extract(epoch FROM ...)`.
absl::Time ReadTime(const pqxx::field_ref& field);

template <typename Message>
Message ReadMessage(const pqxx::field_ref& field) {
  Message message;
  if (!message.ParseFromString(ReadBytes(field)))
    throw std::runtime_error("a stored record is damaged");
  return message;
}

// The token for what follows `rows`, which are ordered by the number in `column`.
inline std::string NextToken(const Page& page, const pqxx::result& rows, int column) {
  return rows.empty() ? ""
                      : page.NextToken(rows.size(), rows[rows.size() - 1][column].as<int64_t>());
}

template <typename Range>
std::vector<std::string> TextArray(const Range& texts) {
  return {texts.begin(), texts.end()};
}

}  // namespace snodo
