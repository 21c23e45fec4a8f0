#include "tests/bench/audit_rows.h"

#include <unistd.h>

#include <pqxx/pqxx>
#include <thread>

#include "controller/store/audit_store.h"
#include "controller/store/chain_writer.h"
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

constexpr int kWriters = 64;
constexpr int kRounds = 5;
constexpr size_t kLineBytes = 500;

// A project on a running stack, and a way into its database.
struct Chain {
  Chain() {
    project.Govern({});
    id = TextMember(project.Payload({"status"}), "project_id");
    database = Must(Database::Open(machine.DatabaseAddress()));
    event =
        ProjectEvent("verification_executed",
                     {{"task_ref", "task_0123456789ab"}, {"returncode", 0}, {"output_tail", ""}});
    event.data["output_tail"] = std::string(kLineBytes - Line().size(), 'x');
  }

  std::string Line() const {
    ChainHead head{100'000};
    return AppendToChain(head, id, absl::Now(), event);
  }

  void Verify() const {
    const Ran ran = project.Snodo({"audit", "verify"});
    if (ran.code != 0) throw std::runtime_error(ran.all());
  }

  Machine machine;
  UserProject project{machine};
  std::string id;
  std::unique_ptr<Database> database;
  AuditEvent event;
};

// The two take turns, so that a busy moment slows both.
Row Rates(int count, const std::function<void()>& ours, const std::function<void()>& baseline) {
  std::vector<double> our_times(kRounds);
  std::vector<double> baseline_times(kRounds);
  for (int round = 0; round < kRounds; ++round) {
    sync();
    our_times[round] = Milliseconds(ours);
    baseline_times[round] = Milliseconds(baseline);
  }
  return {count * 1000.0 / Median(our_times), count * 1000.0 / Median(baseline_times)};
}

}  // namespace

Row AppendRate(bool beside_changes) {
  const int each = beside_changes ? 50 : 1000;
  const Chain chain;
  ChainWriter writer(*chain.database);
  const auto append = [&] {
    for (int i = 0; i < each; ++i) {
      Must(beside_changes ? chain.database->Transact([&](Sql& sql) {
        return AppendEvents(sql, chain.id, {chain.event});
      })
                          : writer.Append(chain.id, std::vector(1, chain.event)));
    }
  };
  pqxx::connection link(chain.machine.DatabaseAddress());
  pqxx::nontransaction sql(link);
  sql.exec("CREATE TABLE baseline (LIKE audit_events INCLUDING ALL)");
  link.prepare("insert",
               "INSERT INTO baseline SELECT $1, $2::bigint + place, line FROM string_to_table($3, "
               "E'\\n') WITH ORDINALITY AS new (line, place)");
  const std::string batch = absl::StrJoin(Words(kWriters, chain.Line()), "\n");
  int64_t inserted = 0;
  const Row row = Rates(
      kWriters * each,
      [&] {
        std::vector<std::jthread> writers(kWriters);
        for (std::jthread& thread : writers) thread = std::jthread(append);
      },
      [&] {
        for (int i = 0; i < each; ++i, inserted += kWriters)
          sql.exec(pqxx::prepped("insert"), {chain.id, inserted, batch});
      });
  chain.Verify();
  return row;
}

Row VerifyRate() {
  constexpr int kEvents = 1'000'000;
  constexpr int kBatch = 2000;
  const Chain chain;
  ChainWriter writer(*chain.database);
  for (int i = 0; i < kEvents; i += kBatch)
    Must(writer.Append(chain.id, std::vector(kBatch, chain.event)));
  chain.machine.Sql("VACUUM ANALYZE audit_events");
  // Every command keeps the tree up to date, and these events came without one.
  chain.Verify();
  pqxx::connection link(chain.machine.DatabaseAddress());
  pqxx::nontransaction sql(link);
  return Rates(
      kEvents, [&] { chain.Verify(); },
      [&] {
        size_t bytes = 0;
        for (const auto [line] : sql.stream<std::string_view>(
                 "SELECT line FROM audit_events ORDER BY project_id, sequence"))
          bytes += line.size();
        if (bytes < kEvents * (kLineBytes - 5))
          throw std::runtime_error("the baseline read too little");
      });
}

}  // namespace snodo::test
