#include "controller/store/sql.h"

namespace snodo {

Connection::Connection(const std::string& address)
    : link(address, std::map<std::string, std::string>{{"connect_timeout", "10"},
                                                       {"keepalives_idle", "5"},
                                                       {"keepalives_interval", "2"},
                                                       {"keepalives_count", "3"},
                                                       {"tcp_user_timeout", "12000"}}) {
  pqxx::nontransaction(link).exec(
      "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3; "
      "SET tcp_user_timeout = 12000");
}

pqxx::result Sql::Execute(const char* statement, const pqxx::params& params) {
  auto found = connection_.prepared.find(statement);
  if (found == connection_.prepared.end()) {
    const std::string name = absl::StrCat("s", connection_.prepared.size());
    connection_.link.prepare(name.c_str(), statement);
    found = connection_.prepared.emplace(statement, name).first;
  }
  return transaction_.exec(pqxx::prepped(found->second), params);
}

std::string ReadText(const pqxx::field_ref& field) { return std::string(field.view()); }

std::string ReadBytes(const pqxx::field_ref& field) {
  if (field.is_null()) return "";
  const auto bytes = field.as<pqxx::bytes>();
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

absl::Time ReadTime(const pqxx::field_ref& field) {
  return absl::UnixEpoch() + absl::Seconds(field.as<double>());
}

}  // namespace snodo
