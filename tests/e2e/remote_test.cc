// Delivery to a shared repository, served by real git over HTTPS and SSH.
#include <absl/strings/str_split.h>

#include <csignal>
#include <list>
#include <thread>

#include "tests/support/git_server.h"

namespace snodo::test {
namespace {

class RemoteTest : public EndToEnd {
 protected:
  void Share(const std::string& delivery, const Files& files = {}, bool ssh = false) {
    project.Govern({.execution = "max_recovery_depth: 0, delivery: " + delivery}, files);
    server.Publish(project, ssh);
  }

  std::string FilesOn(const std::string& branch) const {
    return server.Git(
        {"diff", "--name-only", server.Git({"rev-list", "--max-parents=0", "main"}), branch});
  }

  void PushByHand(const UserProject& person, const Files& files) {
    person.Commit(files);
    WaitUntil("the push goes through", [&] {
      return machine.Run({"sh", "-c", "git pull -q --rebase && git push -q"}, person.folder())
                 .code == 0;
    });
  }

  GitServer server;
};

class TransportTest : public RemoteTest, public ::testing::WithParamInterface<bool> {};
INSTANTIATE_TEST_SUITE_P(Remote, TransportTest, ::testing::Bool(),
                         [](const auto& which) { return which.param ? "Ssh" : "Https"; });

TEST_P(TransportTest, MergeQueueStartsFromTheRemoteTipAndUnpushedCommitsStayHome) {
  Share("merge_queue", {}, GetParam());
  PushByHand(server.Clone(machine, "person"), {{"theirs", "pushed\n"}});
  project.Commit({{"private", "not pushed\n"}});
  const std::string mine = project.Head();

  const Json payload = project.RunTask("cp theirs copy; test ! -e private");

  EXPECT_THAT(payload, EndsAs("landed"));
  EXPECT_THAT(TextMember(payload, "progress"), HasSubstr("on origin/main"));
  EXPECT_EQ(server.Git({"rev-parse", "main"}), TextMember(payload, "commit"));
  EXPECT_EQ(FilesOn("main"), "copy\ntheirs");
  EXPECT_EQ(project.Head(), mine);
  server.Git({"fsck", "--strict"});
}

TEST_P(TransportTest, PushBranchLeavesTheTargetAndARetryReplacesOnlyItsOwnCommit) {
  Share("push_branch", {}, GetParam());
  const std::string target = server.Git({"rev-parse", "main"});

  const Json first = project.RunTask("echo one >> note");
  const std::string branch = first["branch"];
  const Json second =
      project.Payload({"run", "--retry", first["task_id"], "--append-spec", "again"});

  EXPECT_THAT((std::vector{first, second}), Each(EndsAs("completed")));
  EXPECT_EQ(server.Git({"show", branch + ":note"}), "one\none");
  EXPECT_EQ(server.Git({"rev-parse", "main"}), target);

  const UserProject person = server.Clone(machine, "person");
  person.Git({"switch", "--quiet", branch});
  PushByHand(person, {{"review", "by hand\n"}});
  const Json third = project.Payload({"run", "--retry", first["task_id"], "--append-spec", "more"});

  EXPECT_THAT(third, EndsAs("unmerged"));
  EXPECT_THAT(TextMember(third, "reason"), HasSubstr("commits that are not the task's"));
  EXPECT_EQ(server.Git({"rev-parse", branch}), person.Head());
}

TEST_F(RemoteTest, FiftyTasksRaceAPersonAndEveryCommitIsGreen) {
  // Two files of one name, `N.left` and `N.right`, are red together.
  Share("merge_queue",
        {{"check.sh", "for left in *.left; do test ! -e \"${left%left}right\" || exit 1; done\n"}});
  const UserProject person = server.Clone(machine, "person");
  // Until all have been submitted, so that they start from one base.
  server.Hook("pre-receive", "while test -e hold; do sleep 0.1; done");
  WriteFiles(server.repository(), {{"hold", ""}});
  std::list<Running> runs;
  for (int i = 0; i < 50; ++i) {
    runs.push_back(project.StartSnodo(
        {"run", i < 10   ? absl::StrCat("touch ", i / 2, i % 2 == 0 ? ".left" : ".right")
                : i < 20 ? absl::StrCat("echo ", i, " > shared", i / 2)
                         : absl::StrCat("touch own", i)}));
  }
  WaitUntil(
      "all have been submitted",
      [&] { return project.Payload({"task", "list"})["tasks"].size() == 50; }, absl::Minutes(3));
  Must(RemoveTree(server.repository() / "hold"));
  Words pushed;
  for (int i = 0; i < 8; ++i) {
    PushByHand(person, {{absl::StrCat("by_hand", i), ""}});
    pushed.push_back(person.Head());
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  }

  std::map<int, int> exits;
  for (Running& run : runs) ++exits[run.process.Wait()];

  EXPECT_THAT(exits,
              ElementsAre(::testing::Pair(0, 40), ::testing::Pair(1, 5), ::testing::Pair(2, 5)));
  person.Git({"pull", "--quiet"});
  const Words commits = absl::StrSplit(person.Git({"rev-list", "main"}), '\n');
  EXPECT_THAT(commits, AllOf(SizeIs(1 + 40 + 8), ::testing::IsSupersetOf(pushed)));
  for (const std::string& commit : commits) {
    person.Git({"switch", "--quiet", "--detach", commit});
    EXPECT_THAT(machine.Run({"sh", "-e", "check.sh"}, person.folder()), Exits(0)) << commit;
  }
  EXPECT_THAT(project.Snodo({"audit", "verify"}), Exits(0));
}

TEST_F(RemoteTest, ACrashBetweenThePushAndItsRecordLandsNothingTwice) {
  Share("merge_queue");
  const UserProject person = server.Clone(machine, "person");
  server.Hook("post-receive",
              "test -e pushed || { touch pushed; while test ! -e go; do sleep 0.1; done; }");
  Running run = project.StartSnodo({"run", "touch feature"});
  WaitUntil("the push is through", [&] { return Exists(server.repository() / "pushed"); });

  kill(machine.StackProcess("snodo-controller"), SIGKILL);
  person.Git({"pull", "--quiet"});
  person.Git({"revert", "--no-edit", "HEAD"});
  for (int i = 0; i < 30; ++i) person.Commit({{"later", absl::StrCat(i)}});
  person.Git({"push", "--quiet"});
  WriteFiles(server.repository(), {{"go", ""}});

  EXPECT_EQ(run.process.Wait(), 0) << run.output();
  EXPECT_EQ(server.Git({"rev-parse", "main"}), person.Head());
  EXPECT_THAT(project.Events("task_merged"), SizeIs(1));
}

TEST_F(RemoteTest, ARefusedPushSaysWhyAndIsFinishedByPull) {
  Share("merge_queue");
  server.Hook("pre-receive", "echo 'the branch is protected' >&2; exit 1");

  const Json refused = project.RunTask("touch feature");
  server.Hook("pre-receive", "");
  PushByHand(server.Clone(machine, "person"), {{"theirs", ""}});

  EXPECT_THAT(refused, EndsAs("unmerged"));
  EXPECT_THAT(TextMember(refused, "reason"), HasSubstr("the branch is protected"));
  EXPECT_THAT(project.Payload({"task", "pull", refused["task_id"]}), EndsAs("landed"));
  EXPECT_EQ(FilesOn("main"), "feature\ntheirs");
}

TEST_F(RemoteTest, ABranchThatWasRewoundDoesNotGetItsCommitsBack) {
  Share("merge_queue");
  const std::string root = project.Head();
  project.Commit({{"mistake", "to be purged\n"}});
  project.Git({"push", "--quiet"});
  server.Hook("pre-receive", "exit 1");
  const Json refused = project.RunTask("touch feature");
  server.Hook("pre-receive", "");
  server.Git({"update-ref", "refs/heads/main", root});

  EXPECT_THAT(project.Payload({"task", "pull", refused["task_id"]}), EndsAs("landed"));
  EXPECT_EQ(FilesOn("main"), "feature");
}

TEST_F(RemoteTest, WhatCannotBeDeliveredIsRefusedBeforeAnyWork) {
  Share("merge_queue");
  project.Git({"switch", "--quiet", "--create", "unshared"});
  EXPECT_THAT(project.Snodo({"run", "touch x"}).err, HasSubstr("origin has no branch unshared"));
  project.Git({"switch", "--quiet", "main"});
  project.Git(
      {"config", "credential.helper", "!f() { echo username=me; echo password=wrong; }; f"});
  EXPECT_THAT(project.Snodo({"run", "touch x"}).err, HasSubstr("Authentication failed"));
  project.Git({"remote", "remove", "origin"});
  EXPECT_THAT(project.Snodo({"run", "touch x"}).err, HasSubstr("no remote `origin`"));

  EXPECT_THAT(project.Events("task_submitted"), IsEmpty());
}

TEST_F(RemoteTest, APasswordInTheRemotesUrlIsInNoRecordOrSandbox) {
  Share("merge_queue");
  project.Git({"config", "--unset", "credential.helper"});
  project.Git({"remote", "set-url", "origin",
               absl::StrCat("https://me:", kHostToken, "@", server.https_url().substr(8))});

  const Json payload = project.RunTask("env > seen");

  EXPECT_THAT(payload, EndsAs("landed"));
  EXPECT_THAT(
      DumpJson(payload) + project.Snodo({"audit", "export"}).out +
          server.Git({"show", "main:seen"}) +
          machine.Sql(
              "SELECT encode(body, 'escape') || coalesce(credentials::text, '') FROM tasks")[0],
      Not(HasSubstr(kHostToken)));
}

TEST_F(RemoteTest, SubmitAndLandCarryOnlyTheirOwnChange) {
  project.Govern({.execution = "max_recovery_depth: 0"});
  server.Publish(project);
  project.Commit({{"private", ""}});
  const Json passed = project.RunTask("touch handed_over");
  project.Write(
      {{".snodo/protocol.yml", ScriptProtocol{.execution = "delivery: push_branch"}.Yaml()}});

  EXPECT_THAT(project.Payload({"task", "land", passed["task_id"]}), EndsAs("completed"));
  EXPECT_EQ(FilesOn(passed["branch"]), "handed_over");

  project.Git({"reset", "--quiet", "--hard", "origin/main"});
  project.Govern({.execution = "delivery: merge_queue"});
  project.Git({"push", "--quiet"});
  project.Commit({{"submitted", ""}});

  EXPECT_THAT(project.Payload({"submit"}), EndsAs("landed"));
  EXPECT_EQ(FilesOn("main"), ".snodo/protocol.yml\nsubmitted");
}

}  // namespace
}  // namespace snodo::test
