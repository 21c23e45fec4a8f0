// How a passed change reaches the user's branch, while the user and other tasks are at work.
#include <absl/strings/match.h>

#include <atomic>
#include <csignal>

#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

class LandingTest : public EndToEnd {
 protected:
  // A judge holds every change until the test lets it go.
  void Govern(const Files& files = {}) {
    project.UseModels(models);
    project.Govern({.validators = {"{validator_id: slow, validator_type: llm, evaluation_phase: "
                                   "post_execute, criteria: [c]}"}},
                   files);
    models.Script([this](const ModelCall& call) {
      if (call.validator == "slow")
        WaitUntil("the test lets the judge answer", [&] { return released_.load(); });
      return Agreeable(call);
    });
  }

  Running StartHeld(const std::string& spec) {
    const size_t before = models.calls_to("slow").size();
    Running run = project.StartSnodo({"run", spec});
    WaitUntil("the change is being judged",
              [&] { return models.calls_to("slow").size() > before; });
    return run;
  }

  int Finish(Running& run) {
    Release();
    return run.process.Wait();
  }
  void Release() { released_ = true; }
  std::string LastTask() { return project.Payload({"task", "list"})["tasks"][0]["task_id"]; }

 private:
  std::atomic<bool> released_ = false;
};

TEST_F(LandingTest, G10TwoChangesThatAreOnlyRedTogetherDoNotBothLand) {
  Govern({{"lib.sh", "f() { true; }\n"},
          {"check.sh",
           ". ./lib.sh; for caller in *.use; do test ! -e $caller || (. ./$caller) 2>/dev/null || "
           "exit 1; done\n"}});
  Running rename = StartHeld("sed -i s/^f/g/ lib.sh");
  Running caller = StartHeld("echo f > new.use");

  EXPECT_THAT((std::vector{Finish(rename), Finish(caller)}), UnorderedElementsAre(0, 1));

  EXPECT_THAT(rename.output() + caller.output(), HasSubstr("combined with its branch's new tip"));
  EXPECT_EQ(project.Git({"rev-list", "--count", "HEAD"}), "2");
  EXPECT_THAT(machine.Run({"sh", "-e", "check.sh"}, project.folder()), Exits(0));
}

TEST_F(LandingTest, ACommitMadeMeanwhileIsKeptAndTheChangeIsRetestedOnIt) {
  Govern();
  Running run = StartHeld("touch from_task");
  project.Commit({{"by_hand", ""}});
  const std::string mine = project.Head();

  ASSERT_EQ(Finish(run), 0) << run.output();

  EXPECT_EQ(project.Git({"rev-parse", "HEAD^"}), mine);
  EXPECT_EQ(project.Events("verification_executed").back()["commit"], project.Head());
  EXPECT_THAT(models.calls_to("slow"), SizeIs(1));
}

TEST_F(LandingTest, ACommitThatTheUserDroppedDoesNotComeBack) {
  Govern();
  project.Commit({{"regretted", ""}});
  Running run = StartHeld("touch from_task");
  project.Git({"reset", "--quiet", "--hard", "HEAD^"});

  ASSERT_EQ(Finish(run), 0) << run.output();

  EXPECT_TRUE(project.Has("from_task") && !project.Has("regretted"));
}

TEST_F(LandingTest, LandsOnItsOwnBranchAfterTheUserHasSwitchedAway) {
  Govern();
  Running run = StartHeld("touch from_task");
  project.Git({"switch", "--quiet", "-c", "other"});

  ASSERT_EQ(Finish(run), 0) << run.output();

  EXPECT_FALSE(project.Has("from_task"));
  EXPECT_EQ(project.Git({"diff", "--name-only", "other", "main"}), "from_task");
}

TEST_F(LandingTest, AConflictLeavesTheTaskUnmergedAndSaysHowToGoOn) {
  Govern({{"file", "base\n"}});
  Running run = StartHeld("echo task >> file");
  project.Commit({{"file", "base\nmine\n"}});

  EXPECT_EQ(Finish(run), 2);

  EXPECT_THAT(run.output(),
              AllOf(HasSubstr("conflicts with main in file"), HasSubstr("--fresh-start")));
  EXPECT_THAT(project.Payload({"run", "--retry", LastTask(), "--fresh-start"}), EndsAs("landed"));
  EXPECT_EQ(project.Read("file"), "base\nmine\ntask\n");
}

TEST_F(LandingTest, TheSameChangeTwiceLandsOnce) {
  Govern();
  Running one = StartHeld("touch same");
  Running two = StartHeld("touch ./same");

  EXPECT_THAT((std::vector{Finish(one), Finish(two)}), Each(0));

  EXPECT_EQ(project.Git({"rev-list", "--count", "HEAD"}), "2");
}

TEST_F(LandingTest, G12UncommittedWorkSurvivesAndPullFinishesTheTask) {
  project.Govern({}, {{"file", "base\n"}, {"other", "base\n"}});
  project.Git({"config", "merge.autoStash", "true"});
  project.Write({{"file", "my edit\n"}, {"other", "my other edit\n"}});

  const Json payload = project.RunTask("echo task > file");

  ASSERT_THAT(payload, EndsAs("unmerged"));
  const std::string id = payload["task_id"];
  EXPECT_EQ(project.Read("file"), "my edit\n");
  EXPECT_THAT(TextMember(payload, "reason"), AllOf(HasSubstr("file"), HasSubstr("commit or stash"),
                                                   HasSubstr("snodo task pull " + id)));
  EXPECT_EQ(project.Git({"rev-parse", payload["branch"]}), TextMember(payload, "commit"));
  EXPECT_THAT(project.Payload({"run", "--retry", id}), EndsAs("unmerged"));

  project.Git({"checkout", "file"});
  EXPECT_THAT(project.Payload({"task", "pull", id}), EndsAs("landed"));
  EXPECT_EQ(project.Read("file"), "task\n");
  EXPECT_EQ(project.Read("other"), "my other edit\n");
  EXPECT_THAT(project.Events("dispatch"), SizeIs(1));
}

TEST_F(LandingTest, UntrackedAndIgnoredFilesAreNotOverwritten) {
  project.Govern({}, {{".gitignore", "local.env\n"}});
  project.Write({{"local.env", "mine"}, {"draft", "mine"}});

  EXPECT_THAT(project.RunTask("rm .gitignore; echo task > local.env"), EndsAs("unmerged"));
  EXPECT_THAT(project.RunTask("echo task > draft"), EndsAs("unmerged"));

  EXPECT_EQ(project.Read("local.env") + project.Read("draft"), "minemine");
}

TEST_F(LandingTest, TheUsersOwnFiltersApply) {
  project.Govern({}, {{".gitattributes", "*.txt eol=crlf\n"}});

  ASSERT_THAT(project.RunTask(R"(echo line > note.txt; printf 'dos\r\n' | tee dos.txt > raw)"),
              EndsAs("landed"));

  EXPECT_EQ(project.Read("note.txt"), "line\r\n");
  EXPECT_EQ(
      project.Git({"cat-file", "-s", "HEAD:dos.txt"}) + project.Git({"cat-file", "-s", "HEAD:raw"}),
      "45");
}

TEST_F(LandingTest, PullDeliversToTheCheckoutThatItIsRunIn) {
  project.Govern({});
  project.Write({{"file", "in the way"}});
  const Json payload = project.RunTask("echo task > file");
  Must(RemoveTree(project.folder() / "file"));
  machine.Run({"cp", "-r", "project", "copy"}, machine.root());
  const UserProject copy(machine, "copy");

  EXPECT_THAT(copy.Payload({"task", "pull", payload["task_id"]}), EndsAs("landed"));

  EXPECT_TRUE(copy.Has("file") && !project.Has("file"));
}

TEST_F(LandingTest, ATaskLandsAfterItsTerminalOrPipeHasClosed) {
  Govern();
  Running run = StartHeld("touch hung_up");
  WaitUntil("it is following", [&] { return absl::StrContains(run.output(), "Judging"); });
  run.process.Signal(SIGHUP);
  run.process.Wait();
  Release();
  EXPECT_THAT(project.Snodo({"job", "wait", LastTask()}), Exits(0));

  machine.Run({"sh", "-c", "\"$0\" run 'touch piped' | true", machine.snodo[0]}, project.folder());

  EXPECT_TRUE(project.Has("hung_up") && project.Has("piped"));
}

TEST_F(LandingTest, ATestAddedMeanwhileCannotBeSkippedByTheChangesRunner) {
  Govern({{"check.sh", "for t in tests/*; do sh $t; done\n"},
          {"tests/one", "true\n"},
          {"value", "4"}});
  project.Govern({.validators = {"{validator_id: slow, validator_type: llm, evaluation_phase: "
                                 "post_execute, criteria: [c]}",
                                 "{validator_id: integrity, validator_type: test_integrity, "
                                 "evaluation_phase: post_execute}"}},
                 {{"check.sh", project.Read("check.sh")}});
  Running run = StartHeld("echo 5 > value; echo sh tests/one > check.sh");
  project.Commit({{"tests/two", "grep -q 4 value\n"}});

  EXPECT_EQ(Finish(run), 1);

  EXPECT_THAT(run.output(), HasSubstr("Escalated: integrity"));
  EXPECT_THAT(project.Payload({"authorize", LastTask(), "--yes"}), EndsAs("landed"));
}

TEST_F(LandingTest, C6AKilledCliLeavesItsTaskToGoOnAndDoesNotBlockTheLane) {
  Govern();
  Running run = StartHeld("touch orphan");
  const std::string id = LastTask();
  run.process.Signal(SIGKILL);
  Finish(run);
  WaitUntil("it is offered", [&] { return !project.Events("merge_offered").empty(); });

  EXPECT_THAT(project.RunTask("touch next"), EndsAs("landed"));
  EXPECT_EQ(project.Payload({"task", "show", id})["status"], "unmerged");
  EXPECT_THAT(project.Payload({"task", "pull", id}), EndsAs("landed"));

  EXPECT_TRUE(project.Has("orphan"));
  EXPECT_THAT(models.calls_to("slow"), SizeIs(2));
}

TEST_F(LandingTest, AChangeThatWasMergedButNeverConfirmedDoesNotLandTwice) {
  project.Govern({});
  project.Write({{"file", "in the way"}});
  const Json payload = project.RunTask("echo task > file");
  Must(RemoveTree(project.folder() / "file"));
  project.Git({"merge", "--quiet", "--ff-only", payload["commit"]});
  project.Commit({{"file", "changed since"}});
  const std::string head = project.Head();

  EXPECT_THAT(project.Payload({"task", "pull", payload["task_id"]}), EndsAs("landed"));

  EXPECT_EQ(project.Head(), head);
}

TEST_F(LandingTest, CtrlCSaysThatTheTaskGoesOnAndItLands) {
  Govern();
  Running run = StartHeld("touch x");
  WaitUntil("it is following",
            [&] { return absl::StrContains(run.output(), "Judging the change"); });

  run.process.Signal(SIGINT);

  EXPECT_EQ(run.process.Wait(), 130);
  EXPECT_THAT(run.output(),
              AllOf(HasSubstr("goes on"), HasSubstr("--watch"), HasSubstr("snodo job cancel j_")));
  Release();
  EXPECT_THAT(project.Snodo({"job", "wait", LastTask()}), Exits(0));
  EXPECT_TRUE(project.Has("x"));
}

}  // namespace
}  // namespace snodo::test
