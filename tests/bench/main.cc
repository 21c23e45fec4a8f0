// Times whole tasks against baselines measured in the same run. docs/performance.md gives the
// method. Arguments choose rows by number.
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>

#include <atomic>
#include <iostream>
#include <pqxx/pqxx>
#include <thread>

#include "common/base/text.h"
#include "tests/bench/audit_rows.h"
#include "tests/bench/code_rows.h"
#include "tests/bench/console_pages.h"
#include "tests/bench/mcp_row.h"
#include "tests/bench/scale_rows.h"
#include "tests/bench/scene.h"
#include "tests/bench/stack_rows.h"
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

constexpr absl::Duration kModelDelay = absl::Milliseconds(500);

Row WholeTask(int file_count, int runs) {
  Scene scene("solo", file_count, absl::ZeroDuration());
  return {scene.Time(&Scene::RunTask, runs), scene.Time(&Scene::RunPlainGit, runs)};
}

// The judges before, the coder's edit, its last word, and `acceptance`.
Row SlowModel() {
  return {Scene("solo", 3, kModelDelay).Time(&Scene::RunTask, 5),
          4 * absl::ToDoubleMilliseconds(kModelDelay)};
}

Row Throughput() {
  constexpr int kInFlight = 128;
  constexpr int kTasks = 4 * kInFlight;
  Scene scene("team", 3, kModelDelay);
  const double plain = scene.Time(&Scene::RunPlainGit, 21);
  scene.RunTask();
  std::atomic<int> started = 0;
  const double elapsed = Milliseconds([&] {
    std::vector<std::jthread> callers(kInFlight);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        while (++started <= kTasks) scene.RunTask();
      });
    }
  });
  return {kTasks * 1000 / elapsed, 1000 / plain};
}

// Twenty passed tasks are handed to one lane at once.
Row Lane() {
  constexpr int kTasks = 20;
  Machine machine;
  const UserProject project(machine);
  std::string yaml = absl::StrReplaceAll(ScriptProtocol{.execution = ""}.Yaml(),
                                         {{"dispatch, merge", "dispatch"}});
  yaml.insert(yaml.find("validators:\n"), "  - {mode_id: land, name: Land, tools: [merge]}\n");
  project.Commit({{".snodo/protocol.yml", yaml}, {"check.sh", "sleep 2\n"}});
  Words ids(kTasks);
  const auto for_each_task = [&](const std::function<void(int)>& work) {
    std::vector<std::jthread> threads(kTasks);
    for (int i = 0; i < kTasks; ++i) threads[i] = std::jthread(work, i);
  };
  for_each_task([&](int i) { ids[i] = project.RunTask(absl::StrCat("touch file", i))["task_id"]; });
  const double elapsed = Milliseconds([&] {
    for_each_task([&](int i) { project.Snodo({"task", "land", ids[i], "--mode", "land"}); });
  });
  if (project.Git({"rev-list", "--count", "HEAD"}) != absl::StrCat(kTasks + 1))
    throw std::runtime_error("not every task landed");
  return {elapsed, Milliseconds([&] { machine.Run({"sh", "check.sh"}, project.folder()); })};
}

// From the statement that queues a step, as the store does it, until a worker's stream has it.
Row Dispatch() {
  constexpr int kRuns = 300;
  const Machine machine;
  machine.StartStack();
  const Client client = machine.Connect();
  pqxx::connection database(machine.DatabaseAddress());
  pqxx::nontransaction sql(database);
  sql.exec("CREATE TABLE baseline (n integer)");
  const auto queue = [&] {
    sql.exec(
        "WITH done AS (DELETE FROM steps) INSERT INTO steps (id, task_id, labels, body) "
        "VALUES (gen_random_uuid(), 'task', '{bench}', ''); NOTIFY snodo, 'steps'");
  };
  v1::AttendRequest hello;
  hello.set_worker("bench");
  hello.set_slots(1);
  hello.add_labels("bench");
  std::vector<double> ours;
  std::optional<absl::Time> queued;
  client
      .Read(&WorkerStub::Attend, hello,
            [&](const v1::AttendResponse& news) {
              if (queued && news.assignments().empty()) return absl::OkStatus();
              if (queued) ours.push_back(absl::ToDoubleMilliseconds(absl::Now() - *queued));
              absl::SleepFor(absl::Milliseconds(2));
              queued = absl::Now();
              queue();
              return ours.size() < kRuns ? absl::OkStatus() : absl::CancelledError();
            })
      .IgnoreError();

  // A call that the controller refuses without touching the database.
  v1::ListTasksRequest refused;
  refused.set_page_token("none");
  std::vector<double> baseline(kRuns);
  for (double& time : baseline) {
    absl::SleepFor(absl::Milliseconds(2));
    time = Milliseconds([&] {
      sql.exec("INSERT INTO baseline VALUES (1)");
      client.Call(&TaskStub::ListTasks, refused).IgnoreError();
    });
  }
  return {Median(ours), Median(baseline)};
}

struct Benchmark {
  std::string number;
  std::string work;
  std::string baseline;
  // For a rate, the least ratio wanted; for a time, the greatest.
  double target;
  std::function<Row()> measure;
  bool is_rate = false;
};

}  // namespace
}  // namespace snodo::test

int main(int argc, char** argv) {
  namespace test = snodo::test;
  test::LargeStore large;
  const std::vector<test::Benchmark> benchmarks = {
      {"1", "A task to landed, 3 files", "plain git", 3, [] { return test::WholeTask(3, 31); }},
      {"2", "A task to landed, 20,000 files", "plain git", 0.15,
       [] { return test::WholeTask(20'000, 9); }},
      {"3", "Row 1 at 500 ms a model call", "4 serial calls", 1.1, test::SlowModel},
      {"4", "Tasks to branches, 128 in flight", "plain git, serial", 1, test::Throughput, true},
      {"5", "20 passed tasks through one lane", "one test run", 3, test::Lane},
      {"6", "A step from queued to a worker", "commit + gRPC call", 6, test::Dispatch},
      {"7", "Audit appends, 64 writers", "batched insert", 0.333,
       [] { return test::AppendRate(false); }, true},
      {"7b", "The same, a transaction each", "batched insert", 0.333,
       [] { return test::AppendRate(true); }, true},
      {"8", "audit verify, a million events", "streaming read", 0.667, test::VerifyRate, true},
      {"9", "The slowest listing, 100,000 tasks", "snodo --version", 1.5,
       [&] { return large.SlowestListing(); }},
      {"10", "Row 1 with that much stored", "row 1", 1.1, [&] { return large.WholeTask(); }},
      {"11", "First command, stack stopped", "PostgreSQL's start", 3, test::ColdStart},
      {"12a", "MCP, start to first reply", "snodo --version", 2, test::McpStart},
      {"12b", "snodo code -p, to its first request", "snodo --version", 2, test::CodeStart},
  };
  const test::Words chosen(argv + 1, argv + argc);
  if (std::ranges::contains(chosen, "--agents")) {
    test::CompareAgents();
    return 0;
  }
  std::cout << absl::StrFormat("%-3s %-34s %10s   %-19s %10s %7s   %s\n", "Row", "Work", "snodo",
                               "Baseline", "", "Ratio", "Target");
  for (const test::Benchmark& benchmark : benchmarks) {
    if (!chosen.empty() && !std::ranges::contains(chosen, benchmark.number)) continue;
    const test::Row row = benchmark.measure();
    const double ratio = row.ours / row.baseline;
    const auto figure = [&](double value) {
      return absl::StrFormat("%.*f%s", value < 10 ? 2 : 0, value, benchmark.is_rate ? "/s" : " ms");
    };
    std::cout << absl::StrFormat(
                     "%-3s %-34s %10s   %-19s %10s %7.2f   %s %g, %s\n", benchmark.number,
                     benchmark.work, figure(row.ours), benchmark.baseline, figure(row.baseline),
                     ratio, benchmark.is_rate ? "at least" : "at most", benchmark.target,
                     (benchmark.is_rate ? ratio >= benchmark.target : ratio <= benchmark.target)
                         ? "met"
                         : "missed")
              << std::flush;
  }
  if (chosen.empty() || std::ranges::contains(chosen, "memory")) test::PrintMemory(large.scene());
  if (chosen.empty() || std::ranges::contains(chosen, "console"))
    test::PrintConsolePages(large.scene());
  if (std::ranges::contains(chosen, "hold")) large.Hold();
}
