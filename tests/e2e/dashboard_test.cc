// The terminal dashboard, driven in tmux at 80 by 24.
#include <csignal>

#include "tests/support/doubter.h"
#include "tests/support/paths.h"
#include "tests/support/team.h"
#include "tests/support/tmux.h"

namespace snodo::test {
namespace {

using ::testing::ContainsRegex;

Tmux Snop(const Machine& machine, const UserProject& project,
          const std::string& panel = "cockpit") {
  return Tmux({.argv = {BuildFolder() / "bin/snop", panel},
               .environment = machine.environment,
               .folder = project.folder()});
}

class DashboardTest : public EndToEnd {
 protected:
  DashboardTest() { project.Govern({.validators = {kDoubter}}); }

  std::string Run(const std::string& spec) const { return project.RunTask(spec)["task_id"]; }
};

TEST_F(DashboardTest, EveryPanelOpensOnANewProjectAndQuittingLeavesTheTerminalAsItWas) {
  project.UseModels(models);
  const Tmux screen = Snop(machine, project);
  screen.WaitForScreen(
      AllOf(HasSubstr("No tasks yet"), HasSubstr("script, mode work"), HasSubstr("live")));

  screen.Type("2");
  screen.WaitFor("No decisions are pending");
  screen.Type(":Sess\r");
  screen.WaitFor("No sessions yet");
  screen.Type(":lanes\r");
  screen.WaitFor("Nothing is waiting to land");
  screen.Type(":workers\r");
  screen.WaitForScreen(ContainsRegex("idle +0 of "));
  screen.Type(":protocol\r\tj");
  screen.WaitForScreen(AllOf(ContainsRegex("work +current"), ContainsRegex("before +admit"),
                             HasSubstr("Tests: sh -e check.sh"), HasSubstr("no_secrets")));
  screen.Type(":settings\r");
  screen.WaitForScreen(AllOf(HasSubstr("claude-sonnet-5-6"), ContainsRegex("anthropic +ready")));
  screen.Type("\t\t/api_key\r");
  EXPECT_THAT(screen.WaitFor("providers.openai.api_key  "), Not(HasSubstr(kProviderKey)));
  screen.Type(":nowhere\r");
  screen.WaitFor("There is no such panel");
  screen.Type("q");

  EXPECT_EQ(screen.WaitForExit(), 0);
  EXPECT_THAT(screen.Screen(), Not(HasSubstr("settings")));
  EXPECT_THAT(machine.Run({BuildFolder() / "bin/snop"}, project.folder()).err,
              HasSubstr("needs a terminal"));
}

TEST_F(DashboardTest, TheCockpitFollowsATaskLiveAndEachChoiceNarrowsTheNext) {
  const std::string old = Run("touch old");
  project.Snodo({"session", "delete", project.Payload({"status"})["active_session"]});
  const Tmux screen = Snop(machine, project);
  screen.WaitForScreen(ContainsRegex(old + " +landed"));

  const std::string slow = project.Payload({"run", "sleep 600", "--background"})["task_id"];
  screen.WaitForScreen(
      AllOf(ContainsRegex("›" + slow + " +coding"), HasSubstr("running"), HasSubstr("admit")));
  screen.Type("5");
  screen.WaitForScreen(AllOf(ContainsRegex("working +1 of "), HasSubstr(slow)));
  screen.Type("1");
  project.Snodo({"job", "cancel", slow});
  screen.WaitFor("The task was cancelled");

  screen.Type("/OLD\r");
  screen.WaitForScreen(
      AllOf(Not(HasSubstr(slow)), HasSubstr("completed"), Not(HasSubstr("cancelled"))));
  screen.Press({"Escape"});
  screen.WaitFor(slow);
  screen.Press({"BTab", "BTab", "Down"});
  screen.WaitForScreen(AllOf(HasSubstr(slow), Not(HasSubstr(old))));
  screen.Type("3");
  screen.WaitForScreen(AllOf(HasSubstr("project:work"), ContainsRegex("admit +1 +0 +0"),
                             HasSubstr("task_cancelled"), Not(HasSubstr(old))));
}

TEST_F(DashboardTest, AReviewerReadsTheDiffApprovesAndTheChangeLands) {
  const Tmux screen = Snop(machine, project, "decisions");
  screen.WaitFor("No decisions are pending");
  const std::string first = Run("echo a doubt > doubtful; seq 100 > long");
  const std::string second = Run("echo another > doubtful");
  screen.WaitForScreen(
      AllOf(HasSubstr("decisions(2)"), HasSubstr("warn doubter"), HasSubstr("Task " + first)));
  screen.Press({"Tab", "End"});
  screen.WaitFor("+100");

  screen.Paste("a\nx\nq");
  screen.Type("a");
  screen.WaitFor("Approve " + first + " at ");
  screen.Paste("It is\nfine");
  screen.Type("\r");
  screen.WaitForScreen(AllOf(HasSubstr("decisions(1)"), HasSubstr("Task " + second)));
  screen.Type("xNo\rq");

  EXPECT_EQ(screen.WaitForExit(), 0);
  WaitUntil("it lands", [&] { return project.Has("long"); });
  const std::vector<Json> records = project.Events("decision_record_issued");
  ASSERT_THAT(records, SizeIs(2));
  EXPECT_EQ(records[0]["decision"], "proceed");
  EXPECT_EQ(records[0]["justification"], "It is fine");
  EXPECT_EQ(TextMember(records[1], "task_ref"), second);
  EXPECT_EQ(records[1]["decision"], "reject");
}

TEST_F(DashboardTest, G9AnApprovalOfWhatHasSinceChangedIsRefused) {
  const std::string id = Run("echo one > doubtful");
  const Tmux screen = Snop(machine, project, "decisions");
  screen.WaitFor("Task " + id);
  screen.Type("a");
  screen.WaitFor("Approve " + id);

  ASSERT_THAT(project.Payload({"run", "--retry", id, "--replace-spec", "echo two > doubtful"}),
              EndsAs("escalated"));
  screen.WaitFor("  echo two");
  screen.Type("\r");

  screen.WaitFor("the decision is stale");
  EXPECT_THAT(project.Events("decision_record_issued"), IsEmpty());
}

TEST_F(DashboardTest, EscapesShowAsTextAndNoColorIsHonoured) {
  Run("# \x1b[2J\x1b]0;x\a 漢字\nprintf '\\033[31mred\\342\\200\\256' > doubtful");
  const Tmux coloured = Snop(machine, project, "decisions");
  machine.environment["NO_COLOR"] = "1";
  const Tmux plain = Snop(machine, project, "decisions");

  for (const Tmux* screen : {&coloured, &plain})
    screen->WaitForScreen(
        AllOf(HasSubstr("# \\x1b[2J\\x1b]0;x\\x07 漢字"), HasSubstr("\\x1b[31mred\\u202e")));
  const auto colour = ContainsRegex("\x1b\\[([0-9]+;)*[349][0-8](;[0-9]+)*m");
  EXPECT_THAT(coloured.ColouredScreen(), colour);
  EXPECT_THAT(plain.ColouredScreen(), Not(colour));
  plain.Resize(7, 3);
  plain.Type("1234567");
  plain.Resize(40, 10);
  plain.WaitFor("Models");
}

TEST_F(DashboardTest, ItStaysAliveWhileTheControllerIsFrozenOrAwayAndThenCatchesUp) {
  const std::string first = Run("touch a");
  const Tmux screen = Snop(machine, project);
  screen.WaitFor(first);
  const pid_t controller = machine.StackProcess("snodo-controller");

  kill(controller, SIGSTOP);
  const absl::Cleanup thaw = [&] { kill(controller, SIGCONT); };
  screen.Type("4");
  screen.WaitForScreen(AllOf(HasSubstr("[4:lanes]"), HasSubstr("Loading…")));
  kill(controller, SIGKILL);
  screen.WaitFor("Nothing is waiting to land");
  screen.Type("1");
  screen.WaitFor(Run("touch b"));

  ASSERT_THAT(project.Snodo({"down"}), Exits(0));
  screen.WaitForScreen(AllOf(HasSubstr("not connected"), HasSubstr(first)));
  screen.WaitForScreen(AllOf(HasSubstr(Run("touch c")), HasSubstr(" live")));
}

TEST_F(DashboardTest, ALaneShowsWhyItsTaskWaitsAndOlderTasksAreReadOnDemand) {
  const std::string oldest = Run("touch oldest");
  machine.Sql(R"(
      INSERT INTO tasks (id, project_id, revision, body)
      SELECT 'task_' || n, project_id, 1, body || '\x0a09'::bytea || convert_to('task_' || n, 'UTF8') || '\x420178'::bytea
      FROM tasks, generate_series(1000, 1249) AS n)");
  const Tmux screen = Snop(machine, project);
  screen.WaitFor("Tasks 1/100+");
  screen.Type("/oldest\r");
  screen.WaitFor(oldest);

  // With nobody left to take it, the change stays on offer.
  Running run = project.StartSnodo({"run", "sleep 1; touch b"});
  WaitUntil("it is submitted", [&] { return absl::StrContains(run.output(), "Task task_"); });
  run.process.Signal(SIGKILL);
  screen.Type("4");
  screen.WaitForScreen(AllOf(ContainsRegex("main +1 task"), HasSubstr("offered to the checkout")));
}

TEST(TeamDashboardTest, AViewerSeesNeitherSettingsNorOthersWorkAndCannotApprove) {
  if (!EnterSwitchedNetwork()) return;
  Team team;
  team.AddWorker();
  team.admin().Govern({.execution = "delivery: merge_queue", .validators = {kDoubter}});
  team.Share();
  const Teammate& viewer = team.Add("val", {"--access", "viewer"});
  const std::string id = team.admin().RunTask("touch doubtful")["task_id"];
  team.admin().Snodo({"run", "sleep 600", "--background"});
  const Tmux screen = Tmux({.argv = viewer.host.On({BuildFolder() / "bin/snop", "decisions"}),
                            .environment = viewer.host.machine.environment,
                            .folder = viewer.project->folder()});

  screen.WaitFor("Task " + id);
  screen.Type("a\r");
  screen.WaitFor("lacks member access");
  screen.Type("5");
  screen.WaitFor("Only the server's administrators see");
  screen.Type("7");
  screen.WaitFor("The server chooses these");
}

}  // namespace
}  // namespace snodo::test
