// Many tasks in one lane, each checked on top of those ahead of it.
#include <absl/strings/str_split.h>

#include <list>
#include <thread>

#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

// Two files of one name, `N.left` and `N.right`, are red together.
constexpr const char* kCheck =
    "for left in *.left; do test ! -e \"${left%left}right\" || { echo clash $left; exit 1; }; "
    "done\n";
constexpr const char* kLaneFixes = "delivery: local_merge, max_recovery_depth: 2";

class LaneTest : public EndToEnd {
 protected:
  // Holds the front of the lane, as a slow checkout would, by taking the lock that delivery takes.
  void HoldLane() { lock_ = Must(LockFile(project.folder(), /*wait=*/true)); }
  void ReleaseLane() { lock_ = Fd(); }

  Json Lane() {
    const Json lanes = project.Payload({"lane"})["lanes"];
    return lanes.empty() ? Json::array() : lanes[0]["tasks"];
  }

  Running& Enqueue(const std::string& spec) {
    Running& run = runs.emplace_back(project.StartSnodo({"run", spec}));
    WaitUntil("it is in the lane", [&] { return Lane().size() == runs.size(); });
    return run;
  }

  std::vector<int> ExitCodes() {
    std::vector<int> codes;
    for (Running& run : runs) codes.push_back(run.process.Wait());
    return codes;
  }

  std::list<Running> runs;

 private:
  Fd lock_;
};

TEST_F(LaneTest, TasksAreCheckedOnThoseAheadAndNoTreeIsTestedTwice) {
  project.Govern({}, {{"check.sh", kCheck}});
  HoldLane();
  Enqueue("touch 1.left");
  Enqueue("touch 1.right");
  Enqueue("touch third");
  WaitUntil("the last has passed on the first", [&] {
    return TextMember(Lane().at(2), "state")
        .starts_with("passed on " + TextMember(Lane().at(0), "task_id"));
  });
  EXPECT_THAT(project.Snodo({"lane"}).out, AllOf(HasSubstr("offered to the checkout"),
                                                 HasSubstr("set aside until its turn: tests:")));
  const size_t tests_run = project.Events("verification_executed").size();

  ReleaseLane();

  EXPECT_THAT(ExitCodes(), ElementsAre(0, 1, 0));
  EXPECT_THAT(project.Events("verification_executed"), SizeIs(tests_run));
  EXPECT_TRUE(project.Has("1.left") && !project.Has("1.right") && project.Has("third"));
  EXPECT_THAT(project.Snodo({"lane"}).out, HasSubstr("Nothing is waiting"));
}

TEST_F(LaneTest, WhenTheFrontDropsOutItsChangeGoesWithItAndItsVictimLands) {
  project.Govern({}, {{"check.sh", kCheck}});
  project.Write({{"in_the_way", "mine"}});
  HoldLane();
  Enqueue("touch 1.left in_the_way");
  Enqueue("touch second");
  Enqueue("touch 1.right");
  WaitUntil("the last is set aside",
            [&] { return TextMember(Lane().at(2), "state").starts_with("set aside"); });

  ReleaseLane();

  EXPECT_THAT(ExitCodes(), ElementsAre(2, 0, 0));
  EXPECT_EQ(project.Git({"diff", "--name-only", "HEAD~2", "HEAD"}), "1.right\nsecond");
}

TEST_F(LaneTest, AFailingOrConflictingTaskIsFixedOnTheNewTipAndJudgedAfresh) {
  project.UseModels(models);
  project.Govern({.execution = kLaneFixes,
                  .validators = {"{validator_id: after, validator_type: llm, evaluation_phase: "
                                 "post_execute, criteria: [c]}"}},
                 {{"check.sh", kCheck}, {"list", "base\n"}});
  HoldLane();
  Enqueue("touch 1.left; echo first >> list");
  Enqueue("if grep -q 'clas[h] 1' /tmp/input; then mv 1.right 2.right; else touch 1.right; fi");
  Enqueue("echo second >> list; grep -q 'conflicte[d] with it in list' /tmp/input || touch kept");

  ReleaseLane();

  EXPECT_THAT(ExitCodes(), Each(0));
  EXPECT_EQ(project.Read("list"), "base\nfirst\nsecond\n");
  EXPECT_TRUE(project.Has("2.right") && project.Has("kept"));
  EXPECT_THAT(models.calls_to("after"), SizeIs(5));
}

TEST_F(LaneTest, PartOfAConflictingChangeDoesNotLandAlone) {
  project.Govern({.execution = kLaneFixes}, {{"list", "base\n"}});
  HoldLane();
  Enqueue("echo first >> list");
  Enqueue("test -e half || echo second >> list; touch half");

  ReleaseLane();

  EXPECT_THAT(ExitCodes(), ElementsAre(0, 1));
  EXPECT_FALSE(project.Has("half"));
}

TEST_F(LaneTest, FiftyTasksRaceAPersonAndEveryCommitIsGreen) {
  project.Govern({}, {{"check.sh", kCheck}});
  // The branch is checked out nowhere, so that the person can push to it.
  project.Git({"clone", "--quiet", ".", "../person"});
  const UserProject person(machine, "person");
  HoldLane();
  for (int i = 0; i < 50; ++i) {
    runs.push_back(project.StartSnodo(
        {"run", i < 10   ? absl::StrCat("touch ", i / 2, i % 2 == 0 ? ".left" : ".right")
                : i < 20 ? absl::StrCat("echo ", i, " > shared", i / 2)
                         : absl::StrCat("touch own", i)}));
  }
  WaitUntil("all have been submitted",
            [&] { return project.Payload({"task", "list"})["tasks"].size() == 50; });
  project.Git({"switch", "--quiet", "--detach"});
  ReleaseLane();
  for (int i = 0; i < 8; ++i) {
    person.Commit({{absl::StrCat("by_hand", i), ""}});
    WaitUntil("the push goes through", [&] {
      return machine.Run({"sh", "-c", "git pull -q --rebase && git push -q"}, person.folder())
                 .code == 0;
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }

  const std::vector<int> codes = ExitCodes();

  EXPECT_THAT((std::vector{std::ranges::count(codes, 0), std::ranges::count(codes, 1),
                           std::ranges::count(codes, 2)}),
              ElementsAre(40, 5, 5));
  const Words commits = absl::StrSplit(project.Git({"rev-list", "main"}), '\n');
  EXPECT_THAT(commits, SizeIs(1 + 40 + 8));
  for (const std::string& commit : commits) {
    project.Git({"switch", "--quiet", "--detach", commit});
    EXPECT_THAT(machine.Run({"sh", "-e", "check.sh"}, project.folder()), Exits(0)) << commit;
  }
  EXPECT_THAT(project.Snodo({"audit", "verify"}), Exits(0));
}

}  // namespace
}  // namespace snodo::test
