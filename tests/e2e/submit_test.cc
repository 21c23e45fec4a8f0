// Changes written elsewhere, sent through the gate with `snodo submit`.
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

class SubmitTest : public EndToEnd {
 protected:
  // With fix attempts allowed, and tests that fail once there is a file named `bad`.
  void Govern(const Words& validators = {}, const std::string& more = "") {
    project.Govern({.execution = "delivery: local_merge, max_recovery_depth: 2",
                    .validators = validators,
                    .more = more},
                   {{"check.sh", "test ! -e bad\n"}, {"list", "base\n"}});
  }

  // Leaves `feature` checked out.
  void Branch(const Files& files) {
    project.Git({"switch", "--quiet", "--create", "feature"});
    project.Commit(files);
  }

  void CommitOnMain(const Files& files) {
    project.Git({"switch", "--quiet", "main"});
    project.Commit(files);
  }

  std::string Main() { return project.Git({"rev-parse", "main"}); }
};

TEST_F(SubmitTest, ABranchLandsOnTheNewTipAsOneCommitThatCreditsItsAuthors) {
  Govern();
  Branch({{"one", "1"}});
  project.Git({"commit", "--quiet", "--amend", "-m", "Add one", "--author=Ada <ada@example.com>"});
  project.Commit({{"two", "2"}});
  const std::string feature = project.Head();
  CommitOnMain({{"meanwhile", ""}});
  const std::string tip = Main();

  EXPECT_THAT(project.Payload({"submit", "feature"}), EndsAs("landed"));

  EXPECT_EQ(project.Git({"rev-parse", "main^"}), tip);
  EXPECT_TRUE(project.Has("one") && project.Has("two") && project.Has("meanwhile"));
  EXPECT_EQ(project.Git({"log", "-1", "--format=%s|%(trailers:key=Co-authored-by,valueonly)"}),
            "Add one|Ada <ada@example.com>");
  EXPECT_EQ(project.Git({"rev-parse", "feature"}), feature);
  EXPECT_EQ(project.Events("change_imported").at(0)["head_sha"], feature);
  EXPECT_THAT(project.Events("token_issued"), IsEmpty());
  EXPECT_THAT(project.Snodo({"submit", "feature"}).err, HasSubstr("already holds"));
}

TEST_F(SubmitTest, TheCurrentBranchGoesToTheDefaultOneOrWhereItIsSent) {
  Govern();
  project.Git({"branch", "release"});
  Branch({{"one", "1"}});

  EXPECT_THAT(project.Payload({"submit", "--spec", "Say one"}), EndsAs("landed"));
  EXPECT_EQ(project.Git({"log", "-1", "--format=%s", "main"}), "Say one");
  EXPECT_THAT(project.Payload({"submit", "--into", "release"}), EndsAs("landed"));
  EXPECT_EQ(project.Git({"show", "release:one"}), "1");
}

TEST_F(SubmitTest, AFailingBranchIsBlockedAndNoCoderTouchesIt) {
  Govern();
  const std::string tip = Main();
  Branch({{"bad", ""}});

  const Json payload = project.Payload({"submit", "--spec", "rm bad; touch good"});

  EXPECT_THAT(payload, EndsAs("blocked"));
  EXPECT_THAT(TextMember(payload, "hint"), HasSubstr("snodo submit"));
  EXPECT_THAT(project.Snodo({"run", "--retry", payload["task_id"]}).err, HasSubstr("snodo submit"));
  EXPECT_THAT(project.Events("dispatch"), IsEmpty());
  EXPECT_EQ(Main(), tip);
}

TEST_F(SubmitTest, TheTargetsRulesJudgeWhateverTheBranchSays) {
  Govern();
  Branch({{"one", "1"}});
  CommitOnMain(
      {{".snodo/protocol.yml", ScriptProtocol{.more = "protected_paths: [one]\n"}.Yaml()}});
  const std::string tip = Main();
  project.Git({"switch", "--quiet", "feature"});
  EXPECT_THAT(project.Snodo({"submit"}), Exits(1));

  project.Git({"switch", "--quiet", "--create", "looser", "main"});
  project.Commit({{".snodo/protocol.yml", ScriptProtocol{}.Yaml()}});
  EXPECT_THAT(project.Snodo({"submit"}), Exits(1));

  EXPECT_THAT(project.Events("halt"), SizeIs(2));
  EXPECT_EQ(Main(), tip);
}

TEST_F(SubmitTest, AWarningBeforeOrAfterWaitsForAPerson) {
  project.UseModels(models);
  Govern({"{validator_id: before, validator_type: llm, criteria: [c]}",
          "{validator_id: after, validator_type: llm, evaluation_phase: post_execute, criteria: "
          "[c]}"});
  models.Script([](const ModelCall& call) { return Verdict(call, "warn", "a doubt"); });
  Branch({{"one", "1"}});

  const Json payload = project.Payload({"submit"});
  ASSERT_THAT(payload, EndsAs("escalated"));
  EXPECT_THAT(project.Payload({"authorize", payload["task_id"], "--yes"}), EndsAs("escalated"));
  EXPECT_THAT(project.Payload({"authorize", payload["task_id"], "--yes"}), EndsAs("landed"));
  EXPECT_EQ(project.Git({"show", "main:one"}), "1");
}

TEST_F(SubmitTest, WhatCannotBeSubmittedIsExplained) {
  Govern();
  EXPECT_THAT(project.Snodo({"submit"}).err, HasSubstr("has no commit that `main` lacks"));
  EXPECT_THAT(project.Snodo({"submit", "absent"}).err, HasSubstr("`absent` names no commit"));
  Branch({{"list", "theirs\n"}});
  EXPECT_THAT(project.Snodo({"submit", "--into", "absent"}).err, HasSubstr("no local branch"));
  CommitOnMain({{"list", "ours\n"}});
  EXPECT_THAT(project.Snodo({"submit", "feature"}).err, HasSubstr("conflicts with `main` in list"));
  EXPECT_THAT(project.Payload({"task", "list"})["tasks"], IsEmpty());
}

}  // namespace
}  // namespace snodo::test
