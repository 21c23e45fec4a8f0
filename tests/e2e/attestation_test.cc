// Attestations, as someone sees them who has only the repository and a public key.
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <thread>

#include "tests/support/git_server.h"
#include "tests/support/plans.h"

namespace snodo::test {
namespace {

constexpr const char* kLongFile = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

class AttestedTest : public EndToEnd {
 protected:
  void Govern(const std::string& delivery, ScriptProtocol protocol = {}) {
    protocol.execution = "max_recovery_depth: 0, delivery: " + delivery;
    project.Govern(protocol, {{"long", kLongFile}});
    server.Publish(project);
    start = project.Head();
    project.Snodo({"status"});
    WriteFiles(machine.root(), {{"key", project.Snodo({"audit", "key"}).out}});
  }

  // For each commit since `start`, oldest first: its status, how it was matched, and the remark.
  Words Verify(const UserProject& repository, const std::string& tip = "HEAD") const {
    const Json report = repository.Payload({"verify", start + ".." + tip, "--key", "../key"});
    EXPECT_EQ(report["exit_code"], report["bypassed"] == 0 ? 0 : 1) << report;
    Words rows;
    for (const Json& commit : Member(report, "commits"))
      rows.insert(rows.begin(),
                  absl::StrCat(TextMember(commit, "status"), " ", TextMember(commit, "match"), " ",
                               TextMember(commit, "remark")));
    return rows;
  }

  UserProject Outsider(const std::string& name = "outsider") {
    UserProject clone = server.Clone(machine, name);
    EXPECT_THAT(clone.Snodo({"notes", "fetch"}), Exits(0));
    return clone;
  }

  std::string Note(const std::string& commit) const {
    return project.Git({"notes", "--ref=snodo", "show", commit});
  }
  void SetNote(const std::string& commit, const std::string& text) const {
    project.Git({"notes", "--ref=snodo", "add", "--force", "--message", text, commit});
  }

  GitServer server;
  std::string start;
};

const auto kGoverned = std::string("governed commit ");

TEST_F(AttestedTest, AForgedMovedOrMissingAttestationIsBypassed) {
  Govern("local_merge");
  for (const char* spec : {"touch a", "touch b", "touch c"}) project.RunTask(spec);
  ASSERT_THAT(Verify(project), ElementsAre(kGoverned, kGoverned, kGoverned));
  project.Commit({{"by_hand", "1\n"}});
  project.Commit({{"by_hand", "2\n"}});
  project.Commit({{"by_hand", "3\n"}});
  const std::string genuine = Note("HEAD~3");
  Json forged = Must(ParseJson(genuine));
  std::string statement;
  ASSERT_TRUE(absl::Base64Unescape(TextMember(forged, "payload"), &statement));
  forged["payload"] = absl::Base64Escape(
      absl::StrReplaceAll(statement, {{project.Git({"rev-parse", "HEAD~3"}), project.Head()}}));
  SetNote("HEAD", DumpJson(forged));
  SetNote("HEAD~1", genuine);
  project.Git({"notes", "--ref=snodo", "remove", "HEAD~4"});
  WriteFiles(machine.root(), {{"log", project.Snodo({"audit", "export"}).out}});
  ASSERT_EQ(project.Payload({"down"})["was_running"], true);

  const auto bypassed = [](const char* why) {
    return AllOf(StartsWith("bypassed"), HasSubstr(why));
  };
  EXPECT_THAT(Verify(project),
              ElementsAre(kGoverned, bypassed("no attestation"), kGoverned,
                          bypassed("no attestation"), bypassed("moved"), bypassed("forged")));
  EXPECT_THAT(project.Snodo({"why"}).out, AllOf(HasSubstr("forged"), Not(HasSubstr("Task"))));
  const Words with_log = {"verify", "HEAD~3^!", "--key", "../key", "--log", "../log"};
  EXPECT_THAT(project.Snodo(with_log), Exits(0));
  WriteFiles(machine.root(), {{"log", Contents(machine.root() / "log").substr(0, 9000)}});
  EXPECT_THAT(project.Snodo(with_log), Exits(1));
  EXPECT_THAT(project.Snodo({"verify", "nowhere", "--key", "../key"}), Exits(4));
  EXPECT_EQ(project.Payload({"down"})["was_running"], false);

  EXPECT_EQ(project.Payload({"notes", "restore"})["restored"], 3);
  EXPECT_THAT(Verify(project, "HEAD~3"), ElementsAre(kGoverned, kGoverned, kGoverned));
}

TEST_F(AttestedTest, WhyTellsWhoJudgedAndWhoDecidedButNotWhatWasFound) {
  project.UseModels(models);
  Govern("local_merge",
         {.validators = {
              "{validator_id: judge, validator_type: llm, criteria: [c]}",
              "{validator_id: lint, validator_type: command, evaluation_phase: post_execute, "
              "tooling: {command: 'cat long | rev; false', on_failure: warn}}"}});
  const Json task = project.RunTask("touch x");
  ASSERT_THAT(project.Snodo({"authorize", task["task_id"], "--yes"}), Exits(0));

  const Json why = project.Payload({"why"});

  EXPECT_EQ(why["status"], "governed");
  const Json& told = why["attestations"][0];
  EXPECT_EQ(TextMember(told["change"], "tree"), project.Git({"rev-parse", "HEAD^{tree}"}));
  EXPECT_EQ(told["protocol"]["hash"], project.Events("protocol_adopted")[0]["protocol_hash"]);
  EXPECT_THAT(DumpJson(told), Not(HasSubstr("exited with")));
  EXPECT_THAT(
      project.Snodo({"why", "main"}).out,
      AllOf(HasSubstr(TextMember(task, "task_id")), HasSubstr("proposal: judge pass"),
            HasSubstr("claude-sonnet"), HasSubstr("change: tests pass, by `sh -e check.sh`"),
            HasSubstr("lint warn, authorised"), HasSubstr("signed `proceed` for lint")));
  Must(RemoveTree(machine.snodo_home() / "checkpoints"));
  EXPECT_EQ(project.Payload({"why"})["status"], "unverified");
}

TEST_F(AttestedTest, ACommitWhoseTestsNeverRanIsUngated) {
  Govern("local_merge");
  project.Commit({{".snodo/protocol.yml",
                   absl::StrReplaceAll(ScriptProtocol().Yaml(), {{"[admit, tests", "[admit"}})}});
  start = project.Head();
  project.RunTask("touch x");

  EXPECT_THAT(Verify(project), ElementsAre("ungated commit no tests were run"));
  EXPECT_THAT(project.Snodo({"verify", "HEAD^!", "--key", "../key", "--strict"}), Exits(1));
}

TEST_F(AttestedTest, NotesFromTheMergeQueueAndFromALaptopMeetOnTheRemote) {
  Govern("merge_queue");
  const UserProject outsider = Outsider();
  project.RunTask("touch a");
  project.Git({"pull", "--quiet"});
  EXPECT_THAT(Verify(project), ElementsAre(kGoverned));

  WriteFiles(machine.root(), {{"local.yml", ScriptProtocol().Yaml()}});
  EXPECT_THAT(project.RunTask("touch b", {"--protocol", "../local.yml"}), EndsAs("landed"));
  project.Git({"push", "--quiet"});
  EXPECT_THAT(project.Snodo({"notes", "push"}), Exits(0));
  {
    std::vector<std::jthread> runs(3);
    for (int i = 0; i < 3; ++i)
      runs[i] = std::jthread([&, i] { project.RunTask(absl::StrCat("touch c", i)); });
  }

  outsider.Git({"pull", "--quiet"});
  EXPECT_THAT(Verify(outsider), AllOf(SizeIs(5), Each(kGoverned)));
  server.Git({"fsck", "--strict"});

  server.Hook("update", "case $1 in refs/notes/*) exit 1;; esac");
  const Json refused = project.RunTask("touch d");
  EXPECT_THAT(refused, EndsAs("landed"));
  EXPECT_THAT(TextMember(refused, "progress"), HasSubstr("The attestation was not pushed"));
}

TEST_F(AttestedTest, WhatAHostSquashedOrMergedIsMatchedByPatchIdButOnlyOnce) {
  Govern("push_branch");
  Words branches;
  for (const char* spec :
       {"sed -i s/1/one/ long", "sed -i s/9/nine/ long", "touch merged", "echo '  a' > spaced"})
    branches.push_back("origin/" + TextMember(project.RunTask(spec), "branch"));
  const UserProject host = Outsider();
  for (const std::string& branch : {branches[0], branches[1]}) {
    host.Git({"merge", "--quiet", "--squash", branch});
    host.Commit({});
  }
  host.Git({"merge", "--quiet", "--no-ff", "--no-edit", branches[2]});
  host.Commit({{"spaced", "a\n"}});
  host.Git({"revert", "--no-edit", "HEAD~2"});
  host.Git({"revert", "--no-edit", "HEAD"});

  EXPECT_THAT(Verify(host),
              UnorderedElementsAre(
                  StartsWith("governed patch_id squashed"),
                  AllOf(StartsWith("ungated patch_id squashed"), HasSubstr("another tree")),
                  kGoverned, StartsWith("ungated patch_id merged"), StartsWith("bypassed"),
                  StartsWith("bypassed"), StartsWith("bypassed")));
  EXPECT_THAT(host.Snodo({"why", "HEAD~4", "--key", "../key"}).out, HasSubstr("sed -i s/9/nine/"));
}

TEST_F(AttestedTest, AMergeCountsOnlyIfItIsWhatGitMakesOfItsTwoParents) {
  Govern("local_merge");
  project.RunTask("touch a");
  const std::string attested = project.Head();
  project.Commit({{"long", absl::StrCat("check\n", kLongFile)}});
  const std::string tip = project.Head();
  project.Commit({{"long", absl::StrCat(kLongFile, "check\n")}});
  const std::string moved = project.Head();
  project.Git({"switch", "--quiet", "--detach", attested});
  project.Commit({{"long", absl::StrCat(kLongFile, "end\n")}});
  const std::string side = project.Head();
  project.Git({"merge", "--quiet", "--no-edit", tip});
  const std::string merged = project.Head();
  project.Commit({{"long", absl::StrCat(kLongFile, "end\ncheck\n")}});
  const auto judge = [&](const std::string& tree_of, const Words& parents) {
    Words command = {"commit-tree", tree_of + "^{tree}", "-m", "Merge"};
    for (const std::string& parent : parents) command.insert(command.end(), {"-p", parent});
    return Verify(project, project.Git(command)).back();
  };

  EXPECT_THAT(judge(attested, {start, attested}), StartsWith("governed patch_id merged"));
  EXPECT_THAT(judge(tip, {attested, tip}), StartsWith("ungated merge"));
  EXPECT_THAT(judge(merged, {side, tip}), StartsWith("ungated merge"));
  EXPECT_THAT(judge(merged, {tip, side}), StartsWith("ungated merge"));
  // These discard all since the attested commit.
  for (const Words& parents :
       std::vector<Words>{{start, tip}, {tip, start}, {start, attested, tip}, {start, tip, side}})
    EXPECT_THAT(judge(attested, parents), StartsWith("bypassed"));
  // These move a line within its file.
  EXPECT_THAT(judge(moved, {attested, tip}), StartsWith("bypassed"));
  EXPECT_THAT(judge("HEAD", {side, tip}), StartsWith("bypassed"));
}

TEST_F(AttestedTest, ARangeThatAShallowCloneCutsShortIsRefused) {
  Govern("local_merge");
  project.Commit({{"by_hand", "1\n"}});
  for (const char* spec : {"touch a", "touch b"}) project.RunTask(spec);
  machine.Run({"git", "clone", "--depth=2", "file://" + project.folder().native(), "shallow"},
              machine.root());
  const UserProject shallow(machine, "shallow");
  ASSERT_THAT(shallow.Snodo({"notes", "fetch"}), Exits(0));

  const Ran whole = shallow.Snodo({"verify", "HEAD", "--key", "../key"});

  EXPECT_THAT(whole, Exits(4));
  EXPECT_THAT(whole.err, HasSubstr("git fetch --unshallow"));
  EXPECT_THAT(shallow.Snodo({"verify", "HEAD~1..", "--key", "../key"}), Exits(0));
  EXPECT_THAT(project.Snodo({"verify", "HEAD", "--key", "../key"}), Exits(1));
}

TEST_F(AttestedTest, NotesTravelWhateverGitsSettingsAndThoughAPasswordMustBeTyped) {
  Govern("local_merge");
  project.RunTask("touch a");
  ASSERT_THAT(project.Snodo({"notes", "push"}), Exits(0));
  project.RunTask("touch b");
  project.Git({"push", "--quiet"});
  project.Git({"config", "--add", "remote.origin.fetch", "+refs/notes/*:refs/notes/*"});
  ASSERT_THAT(project.Snodo({"notes", "push"}), Exits(0));
  EXPECT_THAT(Verify(Outsider()), ElementsAre(kGoverned, kGoverned));

  project.Git({"config", "--unset", "credential.helper"});
  project.Git({"config", "credential.username", "me"});
  for (const char* verb : {"fetch", "push"}) {
    EXPECT_THAT(machine.Run({"python3", "-c", R"(
import os, pty, sys
def answer(terminal):
    shown = os.read(terminal, 4096)
    if b"Password for" in shown: os.write(terminal, sys.argv[1].encode() + b"\n")
    return shown
sys.exit(pty.spawn(sys.argv[2:], answer) != 0)
)",
                             kHostToken, machine.snodo[0], "notes", verb},
                            project.folder()),
                Exits(0));
  }

  const UserProject fresh(machine, "fresh");
  fresh.Git({"config", "--global", "remote.origin.fetch", "+refs/pull/*:refs/remotes/pull/*"});
  fresh.Init("solo", {{"a", "1\n"}}, "true");
  EXPECT_THAT(fresh.Read(".git/config"), Not(HasSubstr("origin")));
}

TEST_F(AttestedTest, TheAttestationOfASquashedChangeIsRestored) {
  Govern("push_branch");
  const std::string branch = TextMember(project.RunTask("touch a"), "branch");
  project.Git({"fetch", "--quiet"});
  project.Git({"merge", "--quiet", "--squash", "origin/" + branch});
  project.Git({"commit", "--quiet", "--no-edit"});
  project.Git({"update-ref", "-d", "refs/notes/remotes/origin/snodo"});
  const auto restored_by = [&](const Words& command) {
    project.Git({"update-ref", "-d", "refs/notes/snodo"});
    EXPECT_THAT(Verify(project), ElementsAre(StartsWith("bypassed")));
    EXPECT_EQ(project.Payload(command)["restored"], 1);
    return Verify(project);
  };

  EXPECT_THAT(restored_by({"notes", "restore", "HEAD^!"}),
              ElementsAre(StartsWith("governed patch_id")));
  project.Git({"commit", "--quiet", "--amend", "--message", "Name no task"});
  EXPECT_THAT(restored_by({"notes", "restore"}), ElementsAre(StartsWith("governed patch_id")));
}

TEST_F(AttestedTest, APlanRunsThoughItsNotesCannotBeWrittenAndTheyFollowLater) {
  Govern("local_merge");
  WritePlan(project, "p", {{"", {{"1.1_a", "touch a"}, {"1.2_b", "false"}}}});
  ASSERT_THAT(project.Snodo({"plan", "run", "p"}), Exits(1));
  project.Write({{".snodo/plans/p/wave_1/1.2_b_task.md", "touch b"}});
  project.Git({"branch", "--quiet", "-D", "plan/p/integration"});
  project.Write({{".git/refs/notes/snodo.lock", ""}});

  const Ran locked = project.Snodo({"plan", "run", "p"});

  EXPECT_THAT(locked, Exits(0));
  EXPECT_THAT(locked.err, HasSubstr("Warning: the attestation was not written"));
  Must(RemoveTree(project.folder() / ".git/refs/notes/snodo.lock"));
  EXPECT_EQ(project.Snodo({"plan", "status", "p"}).err, "");
  EXPECT_THAT(Verify(project), ElementsAre(kGoverned, kGoverned));
}

class AttestedPlanTest : public AttestedTest, public ::testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Delivery, AttestedPlanTest,
                         ::testing::Values("local_merge", "merge_queue", "push_branch"),
                         [](const auto& which) { return which.param; });

TEST_P(AttestedPlanTest, EveryCommitOfAPlanIsAttestedThoughItsTargetMoves) {
  Govern(GetParam());
  const bool local = GetParam() == "local_merge";
  WritePlan(project, "p",
            {{"", {{"1.1_a", "touch a"}, {"1.2_b", "touch b"}}},
             {"1", {{"2.1_c", "touch c"}, {"2.2_d", "cp key d"}}}});
  ASSERT_THAT(project.Snodo({"plan", "run", "p"}), Exits(1));
  const UserProject outsider = Outsider();
  const UserProject& person = local ? project : outsider;
  person.Commit({{"key", "by hand\n"}});
  if (!local) person.Git({"push", "--quiet"});
  ASSERT_THAT(project.Snodo({"plan", "run", "p"}), Exits(0));
  outsider.Git({"pull", "--quiet"});

  if (GetParam() == "push_branch") {
    EXPECT_THAT(Verify(outsider, "origin/plan/p/integration"),
                UnorderedElementsAre(kGoverned, kGoverned, kGoverned, StartsWith("bypassed"),
                                     StartsWith("ungated merge"), kGoverned));
    outsider.Git({"merge", "--quiet", "--squash", "origin/plan/p/integration"});
    outsider.Commit({});
    EXPECT_THAT(Verify(outsider).back(), StartsWith("governed patch_id"));
  } else {
    EXPECT_THAT(Verify(person),
                ElementsAre(kGoverned, kGoverned, StartsWith("bypassed"), kGoverned, kGoverned));
  }
  // The plan has made one commit of its own here, which still leads to each task's story.
  EXPECT_THAT(
      person.Snodo({"why", GetParam() == "push_branch" ? "HEAD" : "HEAD~1", "--key", "../key"}).out,
      AllOf(HasSubstr("Carries"), HasSubstr(": touch c\n  Submitted")));
}

}  // namespace
}  // namespace snodo::test
