// Queues of plans.
#include "tests/support/git_server.h"
#include "tests/support/plans.h"

namespace snodo::test {
namespace {

class QueueTest : public EndToEnd {
 protected:
  void Enqueue(const std::string& name, const std::string& spec) {
    WritePlan(project, name, {{"", {{"1.1_only", spec}}}});
    ASSERT_THAT(project.Snodo({"plan", "validate", name}), Exits(0));
  }
  std::string Queues() const { return DumpJson(project.Payload({"queue"})["queues"]); }
};

TEST_F(QueueTest, PlansJoinMoveAndLeave) {
  project.Govern({});
  for (const char* name : {"a", "b", "c"}) Enqueue(name, "touch x");
  project.Snodo({"queue", "create", "later"});
  project.Snodo({"queue", "move", "c", "--front"});
  project.Snodo({"queue", "move", "a", "--to", "later"});
  project.Snodo({"queue", "move", "b", "--to", "later", "--before", "a"});
  EXPECT_EQ(Queues(), R"({"default":["c"],"later":["b","a"]})");

  EXPECT_THAT(project.Snodo({"queue", "move", "a", "--after", "c"}).err,
              HasSubstr("no other plan `c`"));
  EXPECT_THAT(project.Snodo({"queue", "move", "a", "--front", "--after", "b"}), Exits(2));
  EXPECT_THAT(project.Snodo({"queue", "create", "later"}), Exits(1));
  project.Snodo({"plan", "validate", "a"});
  project.Snodo({"queue", "remove", "b"});
  project.Snodo({"plan", "run", "c"});
  EXPECT_EQ(Queues(), R"({"default":[],"later":["a"]})");
  EXPECT_THAT(project.Snodo({"queue"}).out, HasSubstr("later\n  1. a"));
}

TEST_F(QueueTest, ARunStopsAtThePlanThatFailsUnlessItIsNonBlocking) {
  project.Govern({}, {{"check.sh", "test ! -e bad\n"}});
  Enqueue("first", "touch first");
  Enqueue("failing", "touch bad");
  Enqueue("third", "touch third");
  Enqueue("fourth", "touch fourth");

  EXPECT_THAT(project.Snodo({"queue", "run"}), Exits(1));

  EXPECT_TRUE(project.Has("first") && !project.Has("third"));
  const Json queue = project.Payload({"queue", "validate"})["queues"][0];
  EXPECT_EQ(queue["front"], "failing");
  EXPECT_EQ(queue["runnable"], false);
  EXPECT_EQ(queue["plans"][0]["stopped_by"]["status"], "blocked");

  EXPECT_THAT(project.Snodo({"queue", "run", "--non-blocking", "--parallel-run", "3"}), Exits(1));
  EXPECT_TRUE(project.Has("third") && project.Has("fourth"));
  EXPECT_EQ(Queues(), R"({"default":["failing"]})");
}

TEST_F(QueueTest, AQueueHasOneRunnerAndItsRunningPlanStaysPut) {
  project.Govern({});
  Enqueue("slow", "sleep 100");
  Running runner = project.StartSnodo({"queue", "run"});
  WaitUntil("it runs", [&] { return StatusesInFile(project, "slow") == Words{"in_progress"}; });

  EXPECT_THAT(project.Snodo({"queue", "run", "--all"}).err,
              HasSubstr("being run by another command"));
  EXPECT_THAT(project.Snodo({"queue", "remove", "slow"}).err, HasSubstr("is running"));
  EXPECT_EQ(project.Payload({"queue", "validate"})["queues"][0]["runner_active"], true);
  EXPECT_THAT(project.Snodo({"plan", "cancel", "slow"}), Exits(0));
  EXPECT_EQ(runner.process.Wait(), 1);
}

TEST_F(QueueTest, ValidateFindsPlansInTheWrongOrder) {
  project.Govern({}, {{"src/shared.c", ""}});
  WritePlan(project, "user", {{"", {{"1.1_a", "Call src/one.c and src/two.c from src/shared.c"}}}});
  WritePlan(project, "maker", {{"", {{"1.1_a", "Create src/one.c"}}}});
  WritePlan(project, "other", {{"", {{"1.1_a", "Create src/two.c\nEdit src/shared.c"}}}});
  project.Write(
      {{".snodo/queues.json", R"({"queues": {"default": ["user", "maker"], "side": ["other"]}})"}});

  const Json report = project.Payload({"queue", "validate", "default"});

  const Json& problems = report["queues"][0]["order_problems"];
  ASSERT_THAT(problems, SizeIs(2));
  EXPECT_EQ(problems[0]["kind"], "later_plan_creates_cited_path");
  EXPECT_EQ(problems[1]["kind"], "other_queue_creates_cited_path");
  EXPECT_EQ(report["queues"][0]["plans"][0]["verified"], false);
  EXPECT_THAT(DumpJson(report["cross_queue_warnings"]),
              HasSubstr(R"({"queues":["default","side"],"path":"src/shared.c"})"));
  EXPECT_FALSE(project.Has(".snodo/plans/user/status.json"));
}

TEST_F(QueueTest, APushHappensOnceAndOnlyAfterEveryPlanSucceeds) {
  GitServer server;
  project.Govern({.execution = "delivery: push_branch, max_recovery_depth: 0"},
                 {{"check.sh", "test ! -e bad\n"}});
  server.Publish(project);
  Enqueue("first", "touch first");
  Enqueue("second", "touch bad");

  EXPECT_THAT(project.Snodo({"queue", "run"}), Exits(1));
  EXPECT_EQ(server.Git({"for-each-ref", "--format=%(refname:short)"}), "main");

  project.Write({{".snodo/plans/second/wave_1/1.1_only_task.md", "cp first second"}});
  EXPECT_THAT(project.Snodo({"queue", "run"}), Exits(0));
  EXPECT_THAT(project.Snodo({"queue", "run"}), Exits(0));

  EXPECT_EQ(server.Git({"diff", "--name-only", "main", "queue/default/integration"}),
            "first\nsecond");
  EXPECT_THAT(project.Events("branch_pushed"), SizeIs(1));
}

}  // namespace
}  // namespace snodo::test
