// Any process may be killed at any moment.
#include <absl/strings/match.h>

#include <atomic>
#include <csignal>
#include <set>

#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

using Role = ModelCall::Role;

constexpr ModelAnswer::Flaw kSilent = ModelAnswer::Flaw::kFallsSilent;

class CrashTest : public EndToEnd {
 protected:
  CrashTest() {
    project.Init("solo", {{"doomed", ""}},
                 "test -e first && test -e second && test -L link && test ! -e doomed");
    project.UseModels(models);
  }

  void Kill(const std::string& name) {
    pid_t pid = 0;
    WaitUntil(name + " is running", [&] { return (pid = machine.StackProcess(name)) != 0; });
    if (name == "postgres")
      pid = std::stoi(Contents(machine.snodo_home() / "stack/postgres/postmaster.pid"));
    ASSERT_EQ(kill(pid, SIGKILL), 0);
  }

  // Kills `victim` once, while the model is asked for the turn that `when` picks. No call that
  // was answered may be made again.
  void SurvivesKilling(const std::string& victim,
                       const std::function<bool(const ModelCall&)>& when) {
    std::atomic<bool> killed = false;
    absl::Mutex mutex;
    std::multiset<std::string> answered;
    models.Script([&](const ModelCall& call) {
      if (when(call) && !killed.exchange(true)) {
        WaitUntil("only this step is out",
                  [&] { return machine.Sql("SELECT id FROM steps").size() == 1; });
        Kill(victim);
        if (victim == "snodo-worker" || victim == "supervisor") return ModelAnswer{.flaw = kSilent};
      }
      const absl::MutexLock lock(mutex);
      answered.insert(absl::StrCat(static_cast<int>(call.role), call.validator, call.turn));
      if (call.validator == "acceptance" && call.turn == 0)
        return UseTool("read_file", {{"path", "first"}});
      return CoderDoes({WriteFileAnswer("first", "1"),
                        ShellAnswer("echo once >> appended; rm doomed; ln -s first link"),
                        WriteFileAnswer("second", "2")})(call);
    });

    const Json payload = project.RunTask("Survive");

    ASSERT_THAT(payload, EndsAs("landed"));
    EXPECT_TRUE(killed);
    EXPECT_EQ(project.Read("appended"), "once\n");
    for (const std::string& call : answered) EXPECT_EQ(answered.count(call), 1U) << call;
    EXPECT_THAT(project.Events("task_submitted"), SizeIs(1));
    EXPECT_THAT(project.Events("task_merged"), SizeIs(1));
    EXPECT_EQ(project.Payload({"meta", payload["task_id"]})["usage"]["calls"], answered.size());
    EXPECT_THAT(project.Snodo({"audit", "verify"}), Exits(0));
  }

  static bool MidCoding(const ModelCall& call) {
    return call.role == Role::kCoder && call.turn == 2;
  }
};

TEST_F(CrashTest, C6TheWorkerDiesWhileCoding) { SurvivesKilling("snodo-worker", MidCoding); }

TEST_F(CrashTest, C6TheWorkerDiesWhileJudging) {
  SurvivesKilling("snodo-worker", [](const ModelCall& call) {
    return call.validator == "acceptance" && call.turn == 1;
  });
}

TEST_F(CrashTest, C6TheControllerDies) { SurvivesKilling("snodo-controller", MidCoding); }

TEST_F(CrashTest, TheDatabaseDies) { SurvivesKilling("postgres", MidCoding); }

TEST_F(CrashTest, TheWholeStackDies) { SurvivesKilling("supervisor", MidCoding); }

TEST_F(CrashTest, C5AStepThatKillsEveryWorkerEndsAsAnEnvironmentError) {
  models.Script([&](const ModelCall& call) {
    if (call.role != Role::kCoder) return Agreeable(call);
    Kill("snodo-worker");
    return ModelAnswer{.flaw = kSilent};
  });

  const Json payload = project.RunTask("Eat all the memory");

  EXPECT_THAT(payload, EndsAs("environment_error"));
  EXPECT_THAT(TextMember(payload, "reason"), HasSubstr("lost 3 times"));
  EXPECT_THAT(models.calls(Role::kCoder), SizeIs(3));
}

TEST_F(CrashTest, CachesCanBeThrownAway) {
  models.Script(CoderDoes(
      {ShellAnswer("touch first second; ln -sf first link; rm -f doomed; echo x >> log")}));
  ASSERT_THAT(project.RunTask("Once"), EndsAs("landed"));
  ASSERT_THAT(project.Snodo({"down"}), Exits(0));
  Must(RemoveTree(machine.snodo_home() / "stack/controller"));
  Must(RemoveTree(machine.snodo_home() / "stack/worker"));

  EXPECT_THAT(project.RunTask("Again"), EndsAs("landed"));

  EXPECT_EQ(project.Read("log"), "x\nx\n");
}

bool IsRunning(const std::string& marker) {
  return std::ranges::any_of(Must(ListFolder("/proc")), [&](const std::string& pid) {
    return absl::StrContains(ReadFile("/proc/" + pid + "/cmdline", 100'000).value_or(""), marker);
  });
}

TEST_F(CrashTest, CancellingStopsTheModelCallAndTheSandbox) {
  const std::string marker = absl::StrCat("600.", getpid());
  for (const ModelAnswer& answer :
       {ModelAnswer{.flaw = kSilent}, ShellAnswer("setsid sleep " + marker + " & wait")}) {
    models.Script(CoderDoes({answer}));
    const auto busy = [&] { return models.silent_connections() > 0 || IsRunning(marker); };
    const std::string job = project.Payload({"run", "Never finish", "--background"})["job_id"];
    WaitUntil("it is at work", busy);

    EXPECT_EQ(project.Payload({"job", "cancel", job})["status"], "cancelled");

    WaitUntil("it has stopped", [&] { return !busy(); }, absl::Seconds(10));
    EXPECT_THAT(project.Snodo({"job", "wait", job}), Exits(1));
    EXPECT_THAT(project.Snodo({"job", "cancel", job}).err, HasSubstr("already ended"));
  }
}

TEST_F(CrashTest, ASandboxDiesWithItsWorker) {
  const std::string marker = absl::StrCat("601.", getpid());
  models.Script(CoderDoes({ShellAnswer("setsid sleep " + marker + " & wait")}));
  Running run = project.StartSnodo({"run", "Never finish"});
  WaitUntil("it is at work", [&] { return IsRunning(marker); });

  EXPECT_THAT(project.Snodo({"down"}), Exits(0));

  EXPECT_FALSE(IsRunning(marker));
  EXPECT_EQ(run.process.Wait(), 1);
  EXPECT_THAT(run.output(), HasSubstr("snodo task pull"));
}

}  // namespace
}  // namespace snodo::test
