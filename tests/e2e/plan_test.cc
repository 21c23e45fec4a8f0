// Plans, run by the controller.
#include <absl/strings/match.h>
#include <absl/synchronization/notification.h>

#include <csignal>

#include "tests/support/code_host.h"
#include "tests/support/plans.h"

namespace snodo::test {
namespace {

constexpr const char* kWaveJudge =
    "{validator_id: after, validator_type: llm, evaluation_phase: post_execute, criteria: [c]}";
constexpr const char* kStays = "max_recovery_depth: 0";

class PlanTest : public EndToEnd {
 protected:
  ~PlanTest() override { Release(); }

  // The judge of any change that has `word` in it waits for Release.
  void HoldAt(const std::string& word) {
    project.UseModels(models);
    models.Script([this, word](const ModelCall& call) {
      if (call.sees_change && absl::StrContains(call.text, word)) {
        held_ = true;
        released_.WaitForNotification();
      }
      return Agreeable(call);
    });
  }
  void AwaitHold() {
    WaitUntil("a judge is held", [&] { return held_.load(); });
  }
  void Release() {
    if (!released_.HasBeenNotified()) released_.Notify();
  }

  Ran Run(Words flags = {}) const {
    flags.insert(flags.begin(), {"plan", "run", "p"});
    return project.Snodo(flags);
  }
  Words Statuses() const { return StatusesInFile(project, "p"); }
  // The plan's tasks whose coder has run, once for each time.
  Words Coded() const {
    std::map<std::string, std::string> keys;
    for (const Json& event : project.Events("task_submitted"))
      keys[event["task_ref"]] = TextMember(event, "plan_task");
    Words coded;
    for (const Json& event : project.Events("dispatch")) coded.push_back(keys[event["task_ref"]]);
    return coded;
  }

 private:
  std::atomic<bool> held_ = false;
  absl::Notification released_;
};

TEST_F(PlanTest, ADiamondIsKilledMidwayAndResumesWithoutRedoingAFinishedTask) {
  HoldAt("right_side");
  project.Govern({.validators = {kWaveJudge}});
  WritePlan(project, "p",
            {{"", {{"1.1_top", "echo top > top"}}},
             {"1", {{"2.1_left", "cp top left"}, {"2.2_right", "cp top right_side"}}},
             {"1, 2", {{"3.1_bottom", "cat left right* > bottom"}}}});
  Running run = project.StartSnodo({"run", "--plan", "p"});
  AwaitHold();
  WaitUntil("the left side is done",
            [&] { return Statuses() == Words{"completed", "completed", "in_progress"}; });

  run.process.Signal(SIGKILL);
  for (const char* name : {"snodo-worker", "snodo-controller"})
    kill(machine.StackProcess(name), SIGKILL);
  Release();
  const Ran resumed = Run();

  EXPECT_THAT(resumed, Exits(0));
  EXPECT_EQ(project.Read("bottom"), "top\ntop\n");
  EXPECT_THAT(Statuses(), AllOf(SizeIs(4), Each("completed")));
  EXPECT_THAT(Coded(), UnorderedElementsAre("1.1_top", "2.1_left", "2.2_right", "3.1_bottom"));
  EXPECT_EQ(project.Git({"rev-list", "--count", "main"}), "5");
  EXPECT_EQ(project.Git({"rev-parse", "plan/p/integration"}), project.Head());
  EXPECT_THAT(project.Snodo({"plan", "status", "p"}).out,
              AllOf(HasSubstr("[+] 2.2_right: completed"), HasSubstr("Progress: 4/4 completed")));
  EXPECT_THAT(Run(), Exits(0));
  EXPECT_THAT(Coded(), SizeIs(4));
  EXPECT_THAT(project.Snodo({"audit", "verify"}), Exits(0));
}

TEST_F(PlanTest, ItFinishesWithNobodyWatchingAndTheFilesCatchUp) {
  HoldAt("first");
  project.Govern({.execution = kStays, .validators = {kWaveJudge}});
  WritePlan(project, "p",
            {{"", {{"1.1_a", "touch first"}}}, {"1", {{"2.1_b", "test -e first; touch second"}}}});
  Running run = project.StartSnodo({"plan", "run", "p"});
  AwaitHold();
  run.process.Signal(SIGKILL);
  Release();
  WaitUntil("it has finished", [&] { return !project.Events("plan_finished").empty(); });

  const Json listed = project.Payload({"plan", "list"});

  EXPECT_EQ(listed["schema"], "snodo.plan.v1");
  EXPECT_EQ(listed["plans"][0]["progress"], (Json{{"completed", 2}, {"total", 2}}));
  EXPECT_THAT(Statuses(), ElementsAre("completed", "completed"));
  project.Snodo({"plan", "status", "p"});
  EXPECT_EQ(project.Git({"diff", "--name-only", "main", "plan/p/integration"}), "first\nsecond");
}

TEST_F(PlanTest, AFailureStopsOnlyWhatDependsOnItAndEachStatusResumesInItsOwnWay) {
  project.Govern({.execution = "delivery: local_merge, max_recovery_depth: 0, max_retries: 2"},
                 {{"check.sh", "test ! -e bad\n"}});
  WritePlan(project, "p",
            {{"",
              {{"1.1_blocked", "touch bad"},
               {"1.2_errored", "test -e fixed; touch mended"},
               {"1.3_fine", "touch fine"}}},
             {"1", {{"2.1_after", "touch after"}}},
             {"", {{"3.1_apart", "touch apart"}}}});

  const Ran first = Run();

  EXPECT_THAT(first, Exits(1));
  EXPECT_THAT(first.out, HasSubstr("Wave 2: blocked (depends on: 1)"));
  EXPECT_THAT(Statuses(), ElementsAre("blocked", "errored", "completed", "completed"));
  EXPECT_TRUE(project.Has("apart") && !project.Has("bad"));

  project.Commit({{"fixed", ""}});
  EXPECT_THAT(Run(), Exits(1));
  EXPECT_THAT(Statuses(), ElementsAre("blocked", "completed", "completed", "completed"));
  EXPECT_THAT(Run().out, HasSubstr("`execution.max_retries` is 2"));

  project.Write({{".snodo/plans/p/wave_1/1.1_blocked_task.md", "touch good"}});
  EXPECT_THAT(Run(), Exits(0));
  EXPECT_TRUE(project.Has("good") && project.Has("mended") && project.Has("after") &&
              !project.Has("bad"));
  EXPECT_EQ(std::ranges::count(Coded(), "1.3_fine"), 1);
}

TEST_F(PlanTest, AWaveJudgeSeesAllSpecsOnceAndEveryTaskCountsItsVerdict) {
  project.UseModels(models);
  models.Script([](const ModelCall& call) {
    return call.validator == "whole"
               ? Verdict(call, absl::StrContains(call.text, "touch d") ? "blocker" : "warn")
               : Agreeable(call);
  });
  project.Govern(
      {.validators = {"{validator_id: whole, validator_type: llm, scope: wave, criteria: [c]}"}});
  WritePlan(project, "p",
            {{"", {{"1.1_a", "touch a"}, {"1.2_b", "touch b"}}},
             {"", {{"2.1_c", "touch c"}, {"2.2_d", "touch d"}}}});

  const Json run = project.Payload({"plan", "run", "p"});

  EXPECT_THAT(Statuses(), AllOf(SizeIs(4), Each("blocked")));
  ASSERT_THAT(models.calls_to("whole"), SizeIs(2));
  EXPECT_THAT(models.calls_to("whole")[0].text,
              AllOf(HasSubstr("touch a"), HasSubstr("touch b"), Not(HasSubstr("touch c"))));
  EXPECT_THAT(Run().out, HasSubstr("snodo authorize"));
  EXPECT_THAT(project.RunTask("", {"--retry", run["tasks"][2]["task_id"]}), EndsAs("blocked"));

  for (const int i : {0, 1})
    EXPECT_THAT(project.Payload({"authorize", run["tasks"][i]["task_id"], "--yes"}),
                EndsAs("landed"));
  EXPECT_FALSE(project.Has("a"));
  EXPECT_THAT(Run({"--wave", "1"}), Exits(0));
  EXPECT_TRUE(project.Has("a") && project.Has("b") && !project.Has("c"));
  EXPECT_THAT(models.calls_to("whole"), SizeIs(2));
}

TEST_F(PlanTest, AWaveThatIsRedOnItsTargetsNewTipDoesNotLand) {
  HoldAt("left");
  project.Govern({.validators = {kWaveJudge}},
                 {{"check.sh", "test ! -e left || test ! -e right\n"}});
  WritePlan(project, "p", {{"", {{"1.1_a", "touch left"}}}});
  Running run = project.StartSnodo({"plan", "run", "p"});
  AwaitHold();
  project.Commit({{"right", ""}});
  Release();

  EXPECT_EQ(run.process.Wait(), 1);
  EXPECT_THAT(run.output(), HasSubstr("Not delivered"));
  EXPECT_FALSE(project.Has("left"));

  project.Write({{"spec", "rm right"}});
  EXPECT_THAT(project.Snodo({"plan", "add-task", "p", "2.1_mend", "--spec-file", "spec"}),
              Exits(0));
  EXPECT_THAT(Run(), Exits(0));
  EXPECT_TRUE(project.Has("left") && !project.Has("right"));
  EXPECT_EQ(project.Git({"rev-list", "--merges", "main"}), "");
}

TEST_F(PlanTest, UncommittedWorkSurvivesAndTheNextRunOnlyDelivers) {
  project.Govern({});
  project.Write({{"note", "mine"}});
  WritePlan(project, "p",
            {{"", {{"1.1_a", "echo one > note"}}}, {"1", {{"2.1_b", "echo two > note"}}}});

  EXPECT_THAT(Run(), Exits(1));
  EXPECT_EQ(project.Read("note"), "mine");
  Must(RemoveTree(project.folder() / "note"));

  EXPECT_THAT(Run(), Exits(0));
  EXPECT_EQ(project.Read("note"), "two\n");
  EXPECT_THAT(Coded(), SizeIs(2));
}

TEST_F(PlanTest, AConflictEndsTheRunAndWhatAPersonMergesIsJudged) {
  project.Govern({.execution = kStays}, {{"note", "base\n"}});
  WritePlan(project, "p",
            {{"", {{"1.1_a", "echo plan > note"}}}, {"1", {{"2.1_b", "cp note copy"}}}});
  ASSERT_THAT(Run({"--wave", "1"}), Exits(0));
  project.Commit({{"note", "person\n"}});

  EXPECT_THAT(Run().out, HasSubstr("plan/p/integration conflicts with main in note"));

  const auto by_hand = [&](const Files& files) {
    project.Git({"switch", "--quiet", "plan/p/integration"});
    machine.Run({"git", "merge", "main"}, project.folder());
    project.Commit(files);
    project.Git({"switch", "--quiet", "main"});
  };
  by_hand({{"note", "both\n"}, {"key", MadeUpCloudKey()}});
  EXPECT_THAT(Run().out, HasSubstr("made by hand on plan/p/integration did not pass"));
  by_hand({{"key", ""}});
  EXPECT_THAT(Run(), Exits(0));
  EXPECT_EQ(project.Git({"show", "plan/p/integration:copy"}), "both");
  EXPECT_THAT(project.Git({"log", "--patch", "plan/p/integration"}),
              Not(HasSubstr(MadeUpCloudKey())));
  EXPECT_THAT(project.Snodo({"why", "plan/p/integration~1"}).out,
              AllOf(HasSubstr("\ngoverned\n"), HasSubstr("the change was written elsewhere")));
}

TEST_F(PlanTest, ADryRunRecordsAndLandsNothing) {
  project.Govern({});
  WritePlan(project, "p", {{"", {{"1.1_a", "touch a"}}}, {"1", {{"2.1_b", "touch b"}}}});
  const std::string head = project.Head();

  EXPECT_THAT(Run({"--mock"}), Exits(0));

  EXPECT_THAT(Statuses(), IsEmpty());
  EXPECT_EQ(project.Git({"for-each-ref", "--format=%(objectname)"}), head);
  EXPECT_THAT(Run(), Exits(0));
  EXPECT_TRUE(project.Has("b"));
}

TEST_F(PlanTest, InteractiveAsksBeforeEachTaskAndHandFinishedWorkIsSkipped) {
  project.Govern({});
  WritePlan(project, "p", {{"", {{"1.1_a", "touch a"}, {"1.2_b", "touch b"}}}});

  const Ran asked = project.Snodo({"run", "--plan", "p", "--interactive"}, "y\nn\n");

  EXPECT_THAT(asked, Exits(1));
  EXPECT_THAT(asked.err, HasSubstr("Execute 1.2_b? [y/N]"));
  EXPECT_THAT(project.Snodo({"task", "complete", "1.2_b", "--plan", "p", "--who", "Ana"}),
              Exits(0));
  EXPECT_THAT(project.Read(".snodo/plans/p/status.json"),
              AllOf(HasSubstr("\"completed_by\": \"Ana\""), HasSubstr("\"judged\": false")));
  EXPECT_THAT(Run(), Exits(0));
  EXPECT_TRUE(project.Has("a") && !project.Has("b"));
  EXPECT_THAT(project.Events("task_completed_by_hand"), SizeIs(1));

  project.Snodo({"config", "set", "llm.coder.concurrency", "2"});
  EXPECT_THAT(Run({"--interactive"}).err, HasSubstr("one task at a time"));
  EXPECT_THAT(project.Snodo({"plan", "delete", "p"}).err, HasSubstr("--force"));
  EXPECT_THAT(project.Snodo({"plan", "delete", "p", "--force"}), Exits(0));
  EXPECT_FALSE(project.Has(".snodo/plans/p"));
}

TEST_F(PlanTest, ConcurrencyIsKeptAndABackgroundRunIsAJobThatCanBeCancelled) {
  HoldAt("held");
  project.Snodo({"config", "set", "llm.coder.concurrency", "1"});
  project.Govern({.validators = {kWaveJudge}});
  WritePlan(project, "p", {{"", {{"1.1_a", "touch held"}, {"1.2_b", "touch b"}}}});
  const std::string job = project.Payload({"run", "--plan", "p", "--background"})["job_id"];
  AwaitHold();

  EXPECT_EQ(project.Payload({"job", "status", job})["status"], "running");
  EXPECT_THAT(project.Snodo({"job", "wait", job, "--timeout", "1"}).err,
              HasSubstr("still running"));
  EXPECT_THAT(project.Snodo({"plan", "delete", "p", "--force"}).err, HasSubstr("is running"));
  EXPECT_EQ(project.Payload({"job", "cancel", job})["status"], "cancelled");
  EXPECT_THAT(Coded(), ElementsAre("1.1_a"));
  EXPECT_THAT(machine.Sql("SELECT count(credentials) FROM plans"), ElementsAre("0"));

  Release();
  EXPECT_THAT(project.Snodo({"job", "wait", project.Payload({"plan", "run", "p", "-b"})["job_id"]}),
              Exits(0));
  EXPECT_TRUE(project.Has("held") && project.Has("b"));
}

TEST_F(PlanTest, NothingRunsWhileASpecCitesAPathThatWillNotBeThere) {
  project.Govern({}, {{"src/old.c", ""}});
  EXPECT_EQ(project.Payload({"plan", "create", "Add The Thing!"})["plan"], "add_the_thing");
  EXPECT_THAT(project.Snodo({"plan", "create", "add the thing"}).err, HasSubstr("exists"));
  WritePlan(project, "p",
            {{"", {{"1.1_a", "Create src/new.c beside src/old.c"}, {"1.2_b", "Edit src/old.c"}}},
             {"1", {{"2.1_c", "Join src/new.c to src/gone.c"}}}});

  const Json validated = project.Payload({"plan", "validate", "p"});

  EXPECT_EQ(validated["schema"], "snodo.plan_validate.v1");
  EXPECT_EQ(validated["errors"],
            Json::array({"Missing referenced path in spec 2.1_c: src/gone.c"}));
  EXPECT_THAT(DumpJson(validated["warnings"]),
              HasSubstr("Possible same-wave file overlap in wave 1: src/old.c"));
  EXPECT_THAT(Run(), Exits(1));
  EXPECT_THAT(project.Events("plan_started"), IsEmpty());
}

TEST_F(PlanTest, OnATerminalTheWavesStayInView) {
  project.Govern({});
  WritePlan(project, "p", {{"", {{"1.1_a", "sleep 0.3; touch a"}}}, {"1", {{"2.1_b", "touch b"}}}});
  machine.environment["TERM"] = "xterm";

  const Ran ran = machine.Run({"python", "-c", "import pty, sys; pty.spawn(sys.argv[1:])",
                               machine.snodo[0], "plan", "run", "p"},
                              project.folder());

  EXPECT_THAT(ran.out,
              AllOf(HasSubstr("p:  > wave 1 0/1  wave 2 0/1"), HasSubstr("[~] 1.1_a: coding"),
                    HasSubstr("F\x1b[J"), HasSubstr("main holds the work")));
}

TEST_F(PlanTest, EachWaveReachesTheRemoteAsItsTasksOwnCommits) {
  GitServer server;
  project.Govern({.execution = "delivery: merge_queue"});
  server.Publish(project);
  const UserProject person = server.Clone(machine, "person");
  person.Commit({{"theirs", ""}});
  person.Git({"push", "--quiet"});
  Files many;
  for (int i = 1; i <= 25; ++i)
    many[absl::StrCat("1.", i, "_t")] = absl::StrCat("cp theirs copy", i);
  WritePlan(project, "p", {{"", many}, {"1", {{"2.1_last", "ls copy* | wc -l > count"}}}});

  EXPECT_THAT(Run(), Exits(0));

  EXPECT_EQ(server.Git({"show", "main:count"}), "25");
  EXPECT_EQ(server.Git({"rev-list", "--count", "main"}), "28");
  EXPECT_EQ(project.Git({"rev-parse", "plan/p/integration"}), server.Git({"rev-parse", "main"}));
}

TEST_F(PlanTest, OneRequestFollowsThePlanAsItsTargetMoves) {
  GitServer server;
  const FakeCodeHost host("gitlab", server);
  project.UseModels(models, host.Config());
  project.Govern({.execution = "delivery: change_request"});
  server.Publish(project);
  WritePlan(project, "p", {{"", {{"1.1_a", "touch a"}}}, {"1", {{"2.1_b", "cp theirs b"}}}});
  ASSERT_THAT(Run({"--wave", "1"}), Exits(0));
  const UserProject person = server.Clone(machine, "person");
  person.Commit({{"theirs", ""}});
  person.Git({"push", "--quiet"});

  EXPECT_THAT(Run(), Exits(0));

  ASSERT_THAT(host.requests(), SizeIs(1));
  EXPECT_THAT(host.requests()[0].body,
              AllOf(HasSubstr("1.1_a: touch a"), HasSubstr("2.1_b: cp theirs b"),
                    HasSubstr("  pass tests")));
  EXPECT_EQ(server.Git({"diff", "--name-only", "main...plan/p/integration"}), "a\nb");
  EXPECT_EQ(server.Git({"rev-parse", "main"}), person.Head());
  server.Git({"fsck", "--strict"});
  project.Git({"fsck", "--strict"});
}

}  // namespace
}  // namespace snodo::test
