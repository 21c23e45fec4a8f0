// Keeping a team server up: limits, draining, retention, backups and what it says of itself.
#include <absl/strings/escaping.h>
#include <absl/synchronization/mutex.h>

#include <csignal>
#include <list>

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/net/http.h"
#include "tests/support/team.h"

namespace snodo::test {
namespace {

void Share(Team& team, const Files& files = {}) {
  team.admin().Govern({.execution = "delivery: merge_queue, max_recovery_depth: 0"}, files);
  team.Share();
}

void Restart(Team& team, const Words& more_flags = {}) {
  Node& controller = team.controllers[0];
  controller.Kill();
  controller.argv.insert(controller.argv.end(), more_flags.begin(), more_flags.end());
  Must(RemoveTree(controller.host.machine.root() / "cache"));
  controller.Start();
  team.AwaitController(0);
}

TEST(OperationsTest, EachCallerHasLimitsOfTheirOwn) {
  Team team(1, {"--calls_per_second", "5", "--tasks_at_work", "1", "--upload_mb", "1"});
  Share(team);
  const Teammate& greedy = team.Add("greedy");
  const UserProject& other = *team.Add("other").project;
  const Running first = greedy.project->StartSnodo({"run", "touch a"});
  WaitUntil("it is submitted", [&] { return absl::StrContains(first.output(), "Task task_"); });
  EXPECT_THAT(greedy.project->Snodo({"run", "touch b"}).err,
              HasSubstr("1 tasks at work, which is the limit"));
  std::string noise;
  while (noise.size() < 2'000'000) noise += RandomBytes(256);
  greedy.project->Commit({{"large", noise}});
  EXPECT_THAT(greedy.project->Snodo({"run", "touch b", "--mock"}).err,
              HasSubstr("over the limit of 1048576 bytes"));

  const Client client = team.Connect(greedy.token);
  absl::Status status;
  for (int calls = 0; status.ok() && calls < 2000; ++calls)
    status = client.Call(&LoginStub::WhoAmI, v1::WhoAmIRequest()).status();

  EXPECT_THAT(status, StatusIs(StatusCode::kResourceExhausted, HasSubstr("5 calls a second")));
  EXPECT_THAT(greedy.project->Snodo({"task", "list"}), Exits(0));
  team.AddWorker();
  EXPECT_THAT(other.RunTask("touch c"), EndsAs("landed"));
}

TEST(OperationsTest, ARollingRestartLetsAPushFinishAndItsFollowerCarriesOn) {
  const std::string status = absl::StrCat("127.0.0.1:", FreePort());
  Team team(1, {"--http_listen", status, "--drain_time", "60s", "--log_format", "json"});
  const auto page = [&](const std::string& path) {
    return Must(HttpFetch({.url = "https://" + status + path,
                           .silence = absl::Seconds(30),
                           .method = "GET",
                           .authorities = team.keys() / "tls.crt"},
                          Cancellation()));
  };
  Share(team);
  team.git.Hook("pre-receive", "touch pushing; while test ! -e go; do sleep 0.1; done");
  Running run = team.admin().StartSnodo({"run", "touch x"});
  WaitUntil("its step is counted", [&] {
    return absl::StrContains(page("/metrics").body, "snodo_steps_queued{labels=\"\"} 1");
  });
  team.AddWorker();
  WaitUntil("it is pushing", [&] { return Exists(team.git.repository() / "pushing"); });
  EXPECT_THAT(page("/metrics").body,
              AllOf(HasSubstr("snodo_lane_tasks 1"), HasSubstr("snodo_workers 1"),
                    HasSubstr("snodo_database_up 1")));
  EXPECT_EQ(page("/readyz").status, 200);
  Running& old = *team.controllers[0].running;

  old.process.Signal(SIGTERM);

  WaitUntil("it is not ready", [&] { return page("/readyz").status == 503; });
  EXPECT_EQ(page("/healthz").status, 200);
  WriteFiles(team.git.repository(), {{"go", ""}});
  EXPECT_EQ(old.process.Wait(), 0);
  EXPECT_THAT(team.Sql("SELECT count(*) FROM errands"), ElementsAre("0"));
  EXPECT_TRUE(Must(ParseJson(FirstLine(old.output(), 2000))).is_object());
  Restart(team);
  EXPECT_EQ(run.process.Wait(), 0) << run.output();

  team.database.Kill();
  WaitUntil("it says that the database is down", [&] { return page("/readyz").status == 503; });
  EXPECT_THAT(page("/metrics").body, HasSubstr("snodo_database_up 0"));
}

TEST(OperationsTest, ControllerAndWorkerAddToOneTraceWithoutTheTasksText) {
  absl::Mutex mutex;
  std::string exported;
  const HttpServer collector([&](const ServedRequest& request) {
    const absl::MutexLock lock(mutex);
    if (request.path == "/v1/traces") exported += request.body;
    return ServedResponse{.content_type = "application/x-protobuf"};
  });
  Team team;
  Share(team);
  for (Node* node : {&team.controllers[0], &team.AddWorker()}) {
    node->host.machine.environment.insert(
        {{"OTEL_EXPORTER_OTLP_ENDPOINT", collector.url()}, {"OTEL_BSP_SCHEDULE_DELAY", "100ms"}});
    node->Kill();
    node->Start();
  }

  const std::string task = team.admin().RunTask("touch private_words")["task_id"];

  std::string trace;
  ASSERT_TRUE(absl::HexStringToBytes(Sha256Hex(task).substr(0, 32), &trace));
  WaitUntil("both have exported", [&] {
    const absl::MutexLock lock(mutex);
    return std::ranges::all_of(
        Words{trace, "snodo-controller", "snodo-worker", "deliver", "landed"},
        [&](const std::string& part) { return absl::StrContains(exported, part); });
  });
  const absl::MutexLock lock(mutex);
  EXPECT_FALSE(absl::StrContains(exported, "private_words"));
}

TEST(OperationsTest, RetentionDropsLogsAndDeadPacksButNeverTheChainOrOpenWork) {
  Team team;
  team.AddWorker();
  Share(team, {{"check.sh", "test ! -e bad\n"}});
  const UserProject& project = team.admin();
  const Json abandoned = project.RunTask("touch bad gone");
  const Json open = project.RunTask("test -e bad && rm bad || touch bad kept");
  project.Snodo({"task", "abandon", abandoned["task_id"]});
  ASSERT_THAT(project.RunTask("touch landed"), EndsAs("landed"));
  const std::string chain = project.Snodo({"audit", "export"}).out;
  team.Sql(
      "UPDATE commits SET create_time = now() - interval '3 days'; UPDATE task_log SET create_time "
      "= now() - interval '3 days'");
  const auto held = [&](const Json& task) {
    return !team.Sql("SELECT 1 FROM pack_chunks WHERE commit_id = '" + TextMember(task, "commit") +
                     "'")
                .empty();
  };
  Restart(team);
  EXPECT_TRUE(held(abandoned));

  Restart(team, {"--keep_logs", "48h", "--keep_packs", "48h"});

  WaitUntil("the pack is dropped", [&] { return !held(abandoned); });
  EXPECT_THAT(team.Sql("SELECT count(*) FROM task_log"), ElementsAre("0"));
  EXPECT_EQ(project.Snodo({"audit", "export"}).out, chain);
  EXPECT_THAT(project.Payload({"run", "--retry", open["task_id"]}), EndsAs("landed"));
  EXPECT_EQ(team.git.Git({"diff", "--name-only", "main~2", "main"}), "kept\nlanded");
}

TEST(OperationsTest, ADumpAndTheKeysAreAWholeBackup) {
  const ModelServer models;
  Team team;
  team.UseModels(models);
  team.admin().Govern(
      {.execution = "delivery: merge_queue, approvals: 1",
       .validators = {"{validator_id: judge, validator_type: llm, criteria: [c]}"}});
  team.Share();
  Node& worker = team.AddWorker();
  const UserProject& ana = *team.Add("ana").project;
  const Json waiting = ana.RunTask("touch waiting");
  worker.Kill();
  const Json queued = ana.Payload({"run", "touch queued", "--background"});
  const Machine& machine = team.database.host.machine;
  ASSERT_THAT(machine.Run({"pg_dump", "--format=custom", "--file=backup", team.DatabaseAddress()},
                          machine.root()),
              Exits(0));

  team.Sql("CREATE DATABASE restored");
  ASSERT_THAT(machine.Run({"pg_restore", "--exit-on-error", "--dbname",
                           team.DatabaseAddress("restored"), "backup"},
                          machine.root()),
              Exits(0));
  Restart(team, {"--database", team.DatabaseAddress("restored")});
  Must(RemoveTree(worker.host.machine.root() / "data"));
  worker.Start();

  EXPECT_THAT(ana.Payload({"task", "pull", queued["task_id"]}), EndsAs("escalated"));
  for (const Json& task : {waiting, queued})
    EXPECT_THAT(team.admin().Payload({"authorize", task["task_id"], "--yes"}), EndsAs("landed"));
  EXPECT_THAT(ana.Snodo({"audit", "verify"}), Exits(0));

  Words other_keys = team.controllers[0].argv;
  other_keys.insert(other_keys.end(), {"--key_dir", "other"});
  EXPECT_THAT(team.controllers[0].host.machine.Run(other_keys, machine.root()).err,
              HasSubstr("give every controller the same keys"));
}

}  // namespace
}  // namespace snodo::test
