// `snodo validate`, which judges and lands nothing.
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

class ValidateTest : public EndToEnd {
 protected:
  // The judge `opinion` answers with `severity`.
  void SetUp() override {
    project.UseModels(models);
    models.Script(
        [this](const ModelCall& call) { return Verdict(call, severity, "see [a](b) {0}"); });
    project.Govern({.execution = "delivery: local_merge, max_recovery_depth: 2",
                    .validators = {"{validator_id: opinion, validator_type: llm, criteria: [c]}"}},
                   {{"check.sh", "test ! -e bad\n"}});
  }

  // As a CI job has it: no branch is checked out.
  void Change(const Files& files) {
    project.Git({"switch", "--quiet", "--detach", "main"});
    project.Commit(files);
  }

  Json Findings() { return Json::parse(project.Read("out.sarif"))["runs"][0]["results"]; }

  std::string severity = "pass";
};

TEST_F(ValidateTest, EachOutcomeOfASpecHasItsExitCodeAndNothingFollows) {
  for (const auto& [answer, status, code] :
       {std::tuple("pass", "pass", 0), std::tuple("blocker", "blocker", 1),
        std::tuple("warn", "escalate", 2), std::tuple("nonsense", "validator_error", 3)}) {
    severity = answer;
    const Json payload = project.Payload({"validate", absl::StrCat("touch ", answer)});
    EXPECT_EQ(payload["status"], status) << payload;
    EXPECT_EQ(payload["exit_code"], code);
    EXPECT_EQ(payload["schema"], "snodo.validate.v1");
    EXPECT_EQ(payload["results"].back()["validator_id"], "opinion");
    EXPECT_THAT(project.Snodo({"run", "--retry", payload["task_id"]}).err, HasSubstr("is closed"));
  }
  EXPECT_THAT(project.Events("token_issued"), IsEmpty());
  EXPECT_THAT(project.Snodo({"task", "report"}).out, Not(HasSubstr("blocker")));
  EXPECT_THAT(project.Snodo({"authorize"}).out, Not(HasSubstr("task_")));
}

TEST_F(ValidateTest, OnlyTheNamedValidatorsRunAndAnUnknownOneIsAnError) {
  EXPECT_THAT(project.Payload({"validate", "x", "--validator", "opinion"})["results"], SizeIs(1));
  const Ran unknown = project.Snodo({"validate", "x", "--validator", "opinion,tests"});
  EXPECT_THAT(unknown, Exits(4));
  EXPECT_THAT(unknown.err, HasSubstr("no `pre_execute` validator named `tests`"));
  EXPECT_THAT(project.Snodo({"validate"}), Exits(2));
  EXPECT_THAT(project.Snodo({"validate", "--base", "absent"}), Exits(4));
}

TEST_F(ValidateTest, AChangeThatPassesCanNeverLand) {
  const std::string tip = project.Head();
  Change({{"good", ""}});

  const Json payload = project.Payload({"validate", "--base", "main", "--sarif", "out.sarif"});

  EXPECT_EQ(payload["status"], "pass") << payload;
  EXPECT_EQ(payload["results"].at(0)["validator_id"], "tests");
  EXPECT_THAT(Findings(), IsEmpty());
  project.Git({"switch", "--quiet", "main"});
  EXPECT_THAT(project.Snodo({"task", "land", payload["task_id"]}), Exits(1));
  project.Snodo({"task", "pull", payload["task_id"]});
  EXPECT_EQ(project.Head(), tip);
  EXPECT_EQ(project.Git({"branch", "--format=%(refname:short)"}), "main");
}

TEST_F(ValidateTest, AChangeIsJudgedOnTheBasesTipByTheBasesProtocol) {
  Change({{"later", ""}});
  const std::string green_alone = project.Head();
  project.Git({"switch", "--quiet", "main"});
  project.Commit({{"check.sh", "test ! -e later\n"}});
  EXPECT_THAT(project.Snodo({"validate", "--base", "main", "--head", green_alone}), Exits(1));

  Change({{".snodo/protocol.yml", "not: a protocol"}});
  EXPECT_THAT(project.Snodo({"validate", "--base", "main", "--sarif", "out.sarif"}), Exits(1));
  EXPECT_EQ(Findings().at(0)["ruleId"], "protected_paths");
}

TEST_F(ValidateTest, WithNoBaseTheLastCommitIsJudged) {
  project.Commit({{"bad", ""}});
  EXPECT_THAT(project.Snodo({"validate", "x", "--phase", "post_execute"}), Exits(1));
}

TEST_F(ValidateTest, SarifPlacesASecretWithoutShowingItAndKeepsAJudgesTextAsText) {
  const std::string key = absl::StrCat("AKIA", "ABCDEFGHIJKLMNOP");
  Change({{"a b/ü.txt", "\n" + key + "\n"}});
  EXPECT_THAT(project.Snodo({"validate", "--base", "main", "--sarif", "out.sarif"}), Exits(1));
  EXPECT_EQ(Findings().at(0)["locations"][0]["physicalLocation"],
            Json::parse(R"({"artifactLocation": {"uri": "a%20b/%C3%BC.txt"},
                            "region": {"startLine": 2}})"));
  EXPECT_THAT(project.Read("out.sarif"), Not(HasSubstr(key)));

  severity = "warn";
  EXPECT_THAT(project.Snodo({"validate", "x", "--sarif", "out.sarif"}), Exits(2));
  EXPECT_EQ(Findings().at(0)["level"], "warning");
  EXPECT_EQ(Findings().at(0)["message"]["text"], "see [a] (b) {{0}}");
}

}  // namespace
}  // namespace snodo::test
