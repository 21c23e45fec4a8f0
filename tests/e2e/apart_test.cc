// The programs run apart, sharing no disk, and the test plays workers through the API.
#include <absl/strings/match.h>
#include <sys/stat.h>

#include <csignal>
#include <list>
#include <thread>

#include "tests/support/paths.h"
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

class ApartTest : public EndToEnd {
 protected:
  // The local stack of another machine lends its database server.
  ApartTest() {
    database_.StartStack();
    database_.Sql("CREATE DATABASE apart");
    Must(MakeFolders(machine.root() / "run"));
    StartController("one");
    machine.environment["SNODO_SERVER"] = Address("one");
  }

  std::string Address(const std::string& name) const {
    return "unix:" + (machine.root() / "run" / name).native();
  }
  Words Sql(const std::string& statement) const { return database_.Sql(statement, "apart"); }

  // Of all the test's files, the program sees only its own folder and those in `shared`.
  Running& StartApart(const std::string& name, const Words& shared, const Words& command) {
    Must(MakeFolders(machine.root() / name));
    Words argv = {BuildFolder() / "lib/snodo/bin/bwrap",
                  "--dev-bind",
                  "/",
                  "/",
                  "--die-with-parent",
                  "--tmpfs",
                  machine.root()};
    for (const std::string& folder : shared)
      argv.insert(argv.end(), {"--bind", machine.root() / folder, machine.root() / folder});
    argv.insert(argv.end(), {"--bind", machine.root() / name, machine.root() / "own"});
    argv.insert(argv.end(), command.begin(), command.end());
    return running_.emplace_back(machine.Start(argv, "/"));
  }

  void StartController(const std::string& name) {
    Must(MakeFolders(machine.root() / "keys"));
    const Running& controller = StartApart(
        name, {"run", "keys"},
        {BuildFolder() / "bin/snodo-controller", "--database", database_.DatabaseAddress("apart"),
         "--socket", machine.root() / "run" / name, "--key_dir", machine.root() / "keys",
         "--cache_dir", machine.root() / "own/cache", "--lease", "2s"});
    WaitUntil("the controller listens", [&] {
      if (absl::StrContains(controller.output(), "bwrap: ") ||
          absl::StrContains(controller.output(), "Error: "))
        throw std::runtime_error(controller.output());
      return Exists(machine.root() / "run" / name);
    });
  }

  Running& StartWorker(const std::string& name, const std::string& controller,
                       const std::string& labels = "", int slots = 8) {
    return StartApart(
        name, {"run"},
        {BuildFolder() / "bin/snodo-worker", "--server", Address(controller), "--data_dir",
         machine.root() / "own", "--labels=" + labels, absl::StrCat("--slots=", slots)});
  }

  // Takes one step as a worker that never renews its lease.
  v1::Assignment Lease(const std::string& worker) {
    v1::AttendRequest hello;
    hello.set_worker(worker);
    hello.set_slots(1);
    v1::Assignment taken;
    const std::jthread heartbeat([&](const std::stop_token& stop) {
      v1::RenewLeasesRequest alive;
      alive.set_worker(worker);
      for (; !stop.stop_requested(); absl::SleepFor(absl::Milliseconds(100)))
        machine.Connect().Call(&WorkerStub::RenewLeases, alive).IgnoreError();
    });
    machine.Connect()
        .Read(&WorkerStub::Attend, hello,
              [&](const v1::AttendResponse& news) {
                if (news.assignments().empty()) return absl::OkStatus();
                taken = news.assignments(0);
                return absl::CancelledError();
              })
        .IgnoreError();
    return taken;
  }

  absl::Status Report(const v1::Assignment& assignment, const v1::StepResult& result) {
    v1::CompleteStepRequest request;
    *request.mutable_lease() = assignment.lease();
    *request.mutable_result() = result;
    return machine.Connect().Call(&WorkerStub::CompleteStep, request).status();
  }

  static v1::StepResult Exit(int code) {
    v1::StepResult result;
    result.mutable_command()->set_exit_code(code);
    return result;
  }

 private:
  Machine database_;
  std::list<Running> running_;
};

TEST_F(ApartTest, TwoControllersAndTwoWorkersLandTasksOnOneChain) {
  StartController("two");
  StartWorker("worker-a", "one");
  StartWorker("worker-b", "two");
  project.Govern({});
  std::list<Running> runs;
  for (int i = 0; i < 6; ++i) {
    machine.environment["SNODO_SERVER"] = Address(i % 2 == 0 ? "one" : "two");
    runs.push_back(project.StartSnodo({"run", absl::StrCat("touch file", i)}));
  }

  for (Running& run : runs) EXPECT_EQ(run.process.Wait(), 0) << run.output();

  EXPECT_EQ(project.Git({"rev-list", "--count", "HEAD"}), "7");
  EXPECT_THAT(project.Snodo({"audit", "verify"}), Exits(0));
  EXPECT_FALSE(Exists(machine.snodo_home() / "stack"));
}

TEST_F(ApartTest, OnlyItsOwnerCanOpenTheControllersSocket) {
  struct stat socket{};
  ASSERT_EQ(stat((machine.root() / "run/one").c_str(), &socket), 0);
  EXPECT_EQ(socket.st_mode & 0077, 0U);

  machine.environment["SNODO_SERVER"] = "http://localhost:1";
  EXPECT_THAT(project.Snodo({"agent", "list"}).err, HasSubstr("https://"));
}

TEST_F(ApartTest, ATaskThatNoWorkerMatchesSaysSoAndRunsWhenOneComes) {
  StartWorker("plain", "one");
  project.Govern({.execution = "delivery: local_merge, worker_labels: [gpu]"});
  Running run = project.StartSnodo({"run", "touch x"});

  WaitUntil("it says why it waits",
            [&] { return absl::StrContains(run.output(), "no worker has the labels gpu"); });
  StartWorker("fancy", "one", "gpu,big");

  EXPECT_EQ(run.process.Wait(), 0) << run.output();
}

TEST_F(ApartTest, C3ALeaseThatHasPassedOnRefusesItsFirstHolder) {
  project.Govern({});
  Running run = project.StartSnodo({"run", "touch x"});
  const v1::Assignment first = Lease("first");
  const v1::Assignment second = Lease("second");
  ASSERT_EQ(second.lease().step_id(), first.lease().step_id());

  EXPECT_THAT(Report(first, Exit(1)), StatusIs(StatusCode::kAborted));
  EXPECT_THAT(Report(second, Exit(0)), IsOk());
  EXPECT_THAT(Report(second, Exit(1)), StatusIs(StatusCode::kAborted));
  StartWorker("real", "one");

  EXPECT_EQ(run.process.Wait(), 0) << run.output();
  EXPECT_THAT(project.Events("token_consumed"), SizeIs(1));
  EXPECT_THAT(project.Events("task_merged"), SizeIs(1));
}

TEST_F(ApartTest, ACommitThatIsNotTheStepsOwnIsAnInternalError) {
  project.Govern({});
  Running run = project.StartSnodo({"run", "touch x"});
  Must(Report(Lease("worker"), Exit(0)));
  v1::StepResult result;
  result.mutable_coder()->set_commit(project.Head());

  Must(Report(Lease("worker"), result));

  EXPECT_EQ(run.process.Wait(), 1);
  EXPECT_EQ(project.Events("halt").at(0)["raw_halt_type"], "internal_error");
}

TEST_F(ApartTest, C4WorkStartsAfterTheListeningConnectionDiesSilently) {
  StartWorker("worker", "one");
  project.Govern({});
  const auto listeners = [&] {
    return Sql(
        "SELECT pid FROM pg_stat_activity WHERE datname = 'apart' AND query LIKE 'LISTEN%' ORDER "
        "BY backend_start");
  };
  WaitUntil("the controller is listening", [&] { return listeners().size() == 1; });
  const pid_t frozen = std::stoi(listeners()[0]);
  ASSERT_EQ(kill(frozen, SIGSTOP), 0);

  const Json payload = project.RunTask("touch x");
  bool replaced = false;
  for (int i = 0; i < 300 && !replaced; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    replaced = listeners().size() == 2;
  }
  kill(frozen, SIGCONT);

  EXPECT_THAT(payload, EndsAs("landed"));
  EXPECT_TRUE(replaced);
}

TEST_F(ApartTest, ARepeatedRequestChangesNothing) {
  project.Govern({});
  Running run = project.StartSnodo({"run", "touch x"});
  v1::CancelTaskRequest request;
  request.set_task_id(Lease("worker").lease().task_id());
  request.set_request_id("once");
  const Client client = machine.Connect();

  const v1::Task first = Must(client.Call(&TaskStub::CancelTask, request)).task();
  const v1::Task second = Must(client.Call(&TaskStub::CancelTask, request)).task();

  EXPECT_EQ(second.revision(), first.revision());
  EXPECT_THAT(project.Events("task_cancelled"), SizeIs(1));
}

TEST_F(ApartTest, C7OfEightCallsThroughTwoControllersOnlyTheOneThatTheBudgetCoversIsMade) {
  StartController("two");
  project.Govern({.execution = "budget: {per_day: {tokens: 12000}}",
                  .validators = {"{validator_id: judge, validator_type: llm, criteria: [c]}"}});
  project.UseModels(models);
  models.Script([&](const ModelCall& call) {
    WaitUntil("both workers hold calls", [&] {
      return Sql("SELECT count(*) || ' ' || count(DISTINCT worker) FROM steps WHERE worker IS NOT "
                 "NULL")[0] == "8 2";
    });
    ModelAnswer answer = Verdict(call, "pass");
    answer.prompt_tokens = 8000;
    return answer;
  });
  StartWorker("w1", "one", "", 4);
  StartWorker("w2", "two", "", 4);

  std::list<Running> runs;
  for (int i = 0; i < 8; ++i)
    runs.push_back(
        project.StartSnodo({"validate", absl::StrCat("Spec ", i), "--validator", "judge"}));

  int passed = 0;
  for (Running& run : runs) {
    const bool passes = run.process.Wait() == 0;
    passed += passes ? 1 : 0;
    EXPECT_TRUE(passes ||
                absl::StrContains(
                    run.output(),
                    "`execution.budget.per_day.tokens` is 12000 tokens, with 3980 tokens left"))
        << run.output();
  }
  EXPECT_EQ(passed, 1);
  EXPECT_THAT(models.calls(), SizeIs(1));
}

}  // namespace
}  // namespace snodo::test
