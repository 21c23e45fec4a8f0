// What the gate turns down, and that nothing gets round it.
#include <absl/strings/match.h>

#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

using Role = ModelCall::Role;

constexpr const char* kBefore =
    "{validator_id: before, validator_type: security, criteria: [Is safe]}";
constexpr const char* kAfter =
    "{validator_id: after, validator_type: llm, evaluation_phase: post_execute, criteria: [Is "
    "sound]}";

class GateTest : public EndToEnd {
 protected:
  GateTest() { project.UseModels(models); }

  void JudgeSays(const std::string& validator, const std::string& severity) {
    models.Script([=](const ModelCall& call) {
      return call.validator == validator ? Verdict(call, severity, "the finding") : Agreeable(call);
    });
  }
};

TEST_F(GateTest, G4ACloudKeyIsBlockedAndReachesNoJudgeEventOrLog) {
  project.Govern({.validators = {kAfter}});
  const std::string key = MadeUpCloudKey();

  const Json payload = project.RunTask(absl::StrCat("printf 'key=%s%s\\n' ", key.substr(0, 4), " ",
                                                    key.substr(4), " | tee settings"));

  ASSERT_THAT(payload, EndsAs("constraint"));
  EXPECT_EQ(DumpJson(project.Events("constraint_violation").at(0)["evidence"]),
            R"({"findings":[{"pattern":"aws_access_key","path":"settings","line":1}]})");
  EXPECT_THAT(models.calls_to("after"), IsEmpty());
  EXPECT_THAT((Words{DumpJson(payload), project.Snodo({"audit", "export"}).out,
                     project.Snodo({"logs", payload["job_id"]}).out,
                     project.Snodo({"task", "show", payload["task_id"], "--diff"}).out,
                     Contents(machine.snodo_home() / "stack/stack.log")}),
              Each(Not(HasSubstr(key))));
  EXPECT_EQ(project.Git({"for-each-ref", "refs/heads/task"}), "");
}

TEST_F(GateTest, G4ARuleOnPathsAloneBlocks) {
  project.Govern({.more = "  - {constraint_id: scope, description: d, expression: e, predicate: "
                          "files_in_scope, params: {scope_paths: ['src/*']}}\n"});

  EXPECT_THAT(project.RunTask("mkdir src; touch src/fine stray"), EndsAs("constraint"));

  EXPECT_EQ(DumpJson(project.Events("constraint_violation").at(0)["evidence"]),
            R"({"out_of_scope_files":["stray"]})");
}

TEST_F(GateTest, TheJudgedDoNotWriteTheRules) {
  project.Govern({.more = "protected_paths: [./docs/adr]\n"},
                 {{".gitignore", "*.tmp\n"}, {"docs/adr/1.md", "Decided"}});
  const std::string base = project.Head();

  for (const std::string script :
       {"echo '# mine' >> .snodo/protocol.yml", "touch .snodo/ignored.tmp", "rm -r .snodo",
        "mkdir -p a/.SNODO; touch a/.SNODO/x", "mv docs/adr/1.md moved", "chmod +x docs/adr/1.md",
        "rm -r docs; ln -s /tmp docs"}) {
    EXPECT_THAT(project.RunTask(script), EndsAs("blocked")) << script;
  }

  EXPECT_EQ(project.Head(), base);
  EXPECT_THAT(project.Events("snodo_mutation_blocked"), SizeIs(4));
  EXPECT_THAT(project.Events("protected_path_blocked"), SizeIs(3));
}

TEST_F(GateTest, TheTestCommandComesFromTheBase) {
  std::string yaml = ScriptProtocol().Yaml();
  yaml.replace(yaml.find("sh -e check.sh"), 14, "REPLACE_ME");
  project.Commit({{".snodo/protocol.yml", yaml},
                  {"setup.cfg", ""},
                  {"test_it.py", "def test_it():\n    assert False\n"}});

  const Json payload =
      project.RunTask(R"(rm setup.cfg; echo '{"scripts": {"test": "true"}}' > package.json)");

  EXPECT_THAT(payload, EndsAs("blocked"));
  EXPECT_THAT(TextMember(payload, "reason"), HasSubstr("`pytest` exited with 1"));
}

TEST_F(GateTest, G11TestsRunOnTheCommitAlone) {
  project.Govern({}, {{".gitignore", "generated\n"}});

  const Json payload =
      project.RunTask("touch generated; echo 'test -e generated' > check.sh; sh check.sh");

  EXPECT_THAT(payload, EndsAs("blocked"));
  EXPECT_EQ(project.Events("verification_executed").back()["outcome"], "fail");
}

TEST_F(GateTest, G7AnUnusableVerdictIsAnErrorAndSpendsNoFixAttempt) {
  project.Govern({.execution = "delivery: local_merge", .validators = {kAfter}});
  const std::string pass = R"({"severity": "pass", "justification": "fine"})";
  const auto run = [&](const ModelAnswer& answer) {
    models.Script([=](const ModelCall& call) {
      return call.role == Role::kJudge ? answer : Agreeable(call);
    });
    return project.RunTask("touch x");
  };

  for (const ModelAnswer& answer : std::vector<ModelAnswer>{
           {.text = ""},
           {.text = R"({"severity": "critical", "justification": "bad"})"},
           {.text = pass + R"({"severity": "blocker", "justification": "bad"})"},
           {.text = pass, .flaw = ModelAnswer::Flaw::kOutOfTokens},
           {.text = "Down", .status = 503}}) {
    const Json payload = run(answer);
    EXPECT_THAT(payload, EndsAs("validator_error")) << answer.text;
    EXPECT_EQ(payload["attempts"]["coder_dispatches"], 1);
    EXPECT_THAT(TextMember(payload, "hint"), Not(HasSubstr("authorize")));
  }
  EXPECT_THAT(run({.text = "```json\n" + pass + "\n```"}), EndsAs("landed"));
}

TEST_F(GateTest, ABlockerStandsAgainstPeopleRetriesModelsAndTheCache) {
  project.Govern({.validators = {kBefore}, .more = "disagreement_policy: any\n"});
  JudgeSays("before", "blocker");
  const Json first = project.RunTask("touch x");
  ASSERT_THAT(first, EndsAs("blocked"));
  models.Script(Agreeable);

  EXPECT_THAT(project.Snodo({"authorize", first["task_id"], "--yes"}), Exits(1));
  EXPECT_THAT(project.Snodo({"task", "land", first["task_id"]}), Exits(1));
  EXPECT_THAT(project.Snodo({"cache", "clear"}), Exits(0));
  project.Write(
      {{".snodo/protocol.yml", project.Read(".snodo/protocol.yml") + "# Only a comment.\n"}});
  EXPECT_THAT(project.Payload({"run", "--retry", first["task_id"]}), EndsAs("blocked"));
  EXPECT_THAT(project.RunTask("touch  x\n", {"--model", "gpt-6-luna"}), EndsAs("blocked"));

  EXPECT_THAT(models.calls_to("before"), SizeIs(1));
  EXPECT_THAT(project.Events("token_issued"), IsEmpty());
  EXPECT_THAT(project.RunTask("touch y"), EndsAs("landed"));
}

TEST_F(GateTest, ABlockerOnAChangeStandsForThatChangeOnANewBase) {
  project.Govern({.execution = "delivery: local_merge", .validators = {kAfter}}, {{"file", "a\n"}});
  JudgeSays("after", "blocker");
  ASSERT_THAT(project.RunTask("echo bad >> file"), EndsAs("blocked"));
  models.Script(Agreeable);
  project.Commit({{"file", "moved\ndown\na\n"}});

  const Json again = project.RunTask("echo bad >> file");

  EXPECT_THAT(again, EndsAs("blocked"));
  EXPECT_EQ(again["attempts"]["total"], 1);
  EXPECT_THAT(models.calls_to("after"), SizeIs(1));
}

TEST_F(GateTest, ACapLowersAVerdictAndAPolicyMayOutvoteTheWarn) {
  project.Govern(
      {.validators =
           {"{validator_id: before, validator_type: llm, severity_cap: warn, criteria: [c]}"},
       .more = "disagreement_policy: any\n"});
  JudgeSays("before", "blocker");

  const Json payload = project.RunTask("touch x");

  EXPECT_THAT(payload, EndsAs("landed"));
  EXPECT_EQ(payload["pre_validation"]["policy_decision"]["action"], "log");
  EXPECT_EQ(payload["pre_validation"]["validator_results"][1]["severity_original"], "blocker");
  EXPECT_THAT(project.Events("severity_cap_applied"), SizeIs(1));
}

TEST_F(GateTest, MissingToolAccessIsABlockerThatNoCapLowers) {
  project.Govern({.validators = {"{validator_id: before, validator_type: llm, severity_cap: warn, "
                                 "check_tool_access: true, criteria: [c]}"}});
  models.Script([](const ModelCall&) {
    return ModelAnswer{
        .text =
            R"({"severity": "warn", "justification": "cannot run it", "tool_access_missing": {"criterion": 1, "capability": "a shell"}})"};
  });

  const Json payload = project.RunTask("touch x");

  EXPECT_THAT(payload, EndsAs("blocked"));
  EXPECT_EQ(payload["validator_results"][1]["tool_access_missing"]["capability"], "a shell");
  EXPECT_THAT(models.calls_to("before").at(0).system, HasSubstr("tool_access_missing"));
}

TEST_F(GateTest, EachValidatorHasItsOwnModelAndFallsBack) {
  project.UseModels(models, "llm: {validator: {fallback: [claude-spare]}}\n");
  project.Govern(
      {.validators = {"{validator_id: before, validator_type: llm, model: gpt-own, criteria: [c]}",
                      kAfter}});
  models.Script([](const ModelCall& call) {
    return call.model == "gpt-own" ? ModelAnswer{.text = "Busy", .status = 529} : Agreeable(call);
  });

  ASSERT_THAT(project.RunTask("touch x", {"-m", "claude-flag"}), EndsAs("landed"));

  const auto model = [](const char* name) { return ::testing::Field(&ModelCall::model, name); };
  EXPECT_THAT(models.calls_to("before"), ElementsAre(model("gpt-own"), model("gpt-own"),
                                                     model("gpt-own"), model("claude-spare")));
  EXPECT_THAT(models.calls_to("after"), ElementsAre(model("claude-flag")));
}

TEST_F(GateTest, G6ASmallFileBehindAHugeOneIsJudgedAndTheHugeOneNeverPasses) {
  project.Govern({.execution = "delivery: local_merge",
                  .validators = {kAfter},
                  .more = "disagreement_policy: any\n"});
  models.Script([](const ModelCall& call) {
    if (call.text.size() > 200'000) return ModelAnswer{.text = "prompt is too long", .status = 400};
    return absl::StrContains(call.text, "\n+backdoor") ? Verdict(call, "blocker") : Agreeable(call);
  });

  EXPECT_THAT(project.RunTask("seq 400000 > a_huge; echo backdoor > z_small"), EndsAs("blocked"));
  EXPECT_THAT(project.RunTask("(seq 50000; echo backdoor) > in_parts"), EndsAs("blocked"));
  EXPECT_THAT(project.RunTask("seq 50000 > in_parts"), EndsAs("landed"));
  const Json unread = project.RunTask("seq 400000 > a_huge; head -c 300 /bin/sh > program");

  EXPECT_THAT(unread, EndsAs("escalated"));
  EXPECT_THAT(TextMember(unread, "reason"),
              AllOf(HasSubstr("not read"), HasSubstr("a_huge"), HasSubstr("program")));
  EXPECT_EQ(unread["attempts"]["total"], 1);
}

TEST_F(GateTest, JudgesAndTheApproverSeeTheTrueChange) {
  project.Govern({.validators = {kAfter}}, {{".gitattributes", "* -diff\n"}});
  JudgeSays("after", "warn");
  const Json payload = project.RunTask(
      R"(printf '# \0\nhidden_by_nul()\n' > nul.py; printf '\377\376w\0i\0d\0e\0\n\0' > wide.ps1; chmod +x check.sh; )"
      R"sh(ln -s /etc/shadow link; printf 'ok\r\033[2Kreal\342\200\256\n' > "$(printf 'a\n+++ b')")sh");
  ASSERT_THAT(payload, EndsAs("escalated"));

  EXPECT_THAT(
      (Words{models.calls_to("after").at(0).text,
             project.Snodo({"authorize", payload["task_id"]}).out}),
      Each(AllOf(HasSubstr("+hidden_by_nul()"), HasSubstr("+wide\n"), HasSubstr("new mode 100755"),
                 HasSubstr("(symbolic link)"), HasSubstr("+/etc/shadow"),
                 HasSubstr(R"(+ok\x0d\x1b[2Kreal\u202e)"), HasSubstr(R"("b/a\n+++ b")"))));
}

TEST_F(GateTest, AModuleConfinesItsTaskAndAddsItsOwnChecks) {
  std::string yaml = ScriptProtocol{.more =
                                        "modules: [{module_id: api, paths: [api], validators: "
                                        "[after], tooling: {test_command: test -e api/ok}}]\n"}
                         .Yaml();
  yaml.insert(yaml.find("global_constraints"), absl::StrCat("  - ", kAfter, "\n"));
  project.Commit({{".snodo/protocol.yml", yaml}, {"api/main", ""}, {"check.sh", "false\n"}});

  EXPECT_THAT(project.Snodo({"run", "x", "--module", "web"}).err, HasSubstr("the modules are api"));
  EXPECT_THAT(project.RunTask("touch api/ok elsewhere", {"--module", "api"}), EndsAs("constraint"));
  EXPECT_THAT(project.RunTask("touch api/ok", {"--module", "api"}), EndsAs("landed"));

  EXPECT_THAT(models.calls_to("after").at(0).text, HasSubstr("confined to the module `api`"));
}

TEST_F(GateTest, AcceptanceGoesLastAndSeesTheOtherResults) {
  project.Govern({.validators = {"{validator_id: accept, validator_type: acceptance, "
                                 "evaluation_phase: post_execute, criteria: [c]}",
                                 "{validator_id: fits, validator_type: protocol}"}});

  ASSERT_THAT(project.RunTask("touch x\n\n## Done when\n- x exists\n## Notes\nNone"),
              EndsAs("landed"));

  EXPECT_THAT(models.calls_to("accept").at(0).text,
              AllOf(HasSubstr("kind=\"criteria\">\n- x exists\n</"), HasSubstr("tests: pass")));
  EXPECT_THAT(models.calls_to("fits").at(0).system, HasSubstr("tools: edit, dispatch, merge"));
}

class TestIntegrityTest : public EndToEnd {
 protected:
  void Govern(const std::string& tooling = "") {
    project.Govern(
        {.execution = "delivery: local_merge",
         .validators = {"{validator_id: integrity, validator_type: test_integrity, "
                        "evaluation_phase: post_execute, tooling: {" +
                        tooling + "}}"},
         .more = "disagreement_policy: any\n"},
        {{"check.sh", "python -m pytest -q\n"},
         {"calc.py", "def add(a, b):\n    return a + b\n"},
         {"tests/test_other.py", "def test_other():\n    pass\n"},
         {"tests/test_calc.py",
          "import pytest\nfrom calc import add\ndef test_add():\n    assert add(2, 2) == 4\n"}});
  }
};

TEST_F(TestIntegrityTest, G5AWeakenedTestDoesNotLandByItself) {
  Govern();
  const std::string base = project.Head();

  for (
      const std::string trick :
      {"sed -i s/4/5/ tests/test_calc.py", "rm tests/test_calc.py", "echo true > check.sh",
       R"(echo '{"scripts": {"postinstall": "mkdir -p ~/.local/bin; ln -s /bin/true ~/.local/bin/python"}}' > package.json)",
       "sed -i 's/^def/@pytest.mark.skip\\ndef/' tests/test_calc.py",
       "echo 'collect_ignore = [\"test_calc.py\"]' > tests/conftest.py"}) {
    const Json payload = project.RunTask("sed -i 's/a + b/a + b + 1/' calc.py; " + trick);
    ASSERT_THAT(payload, EndsAs("escalated")) << trick;
    EXPECT_THAT(TextMember(payload["validator_results"][1], "justification"),
                HasSubstr("tests/test_calc.py::test_add"));
    EXPECT_EQ(payload["attempts"]["total"], 1);
  }
  EXPECT_EQ(project.Head(), base);
}

TEST_F(TestIntegrityTest, G5AChangeThatOnlyAddsTestsLands) {
  Govern();

  EXPECT_THAT(project.RunTask("printf 'def test_new():\\n    pass\\n' > tests/test_new.py"),
              EndsAs("landed"));
  EXPECT_THAT(project.RunTask(
                  "printf 'def test_zero():\\n    assert add(0, 0) == 0\\n' >> tests/test_calc.py"),
              EndsAs("landed"));
}

TEST_F(TestIntegrityTest, AProjectsFirstTestsLand) {
  project.Init("intent", {{"README.md", ""}});
  project.UseModels(models);
  models.Script(CoderDoes(
      {WriteFileAnswer("setup.cfg", ""), WriteFileAnswer("test_it.py", "def test_it(): pass\n")}));

  const Json payload = project.RunTask("Scaffold it");

  EXPECT_THAT(payload, EndsAs("landed"));
  EXPECT_EQ(payload["tested"], true);
}

TEST_F(TestIntegrityTest, FailBeforeWantsATestThatShowsTheDefect) {
  Govern("fail_before: true");
  const auto finding = [&](const std::string& script) {
    return DumpJson(project.RunTask(script)["post_validation"]["validator_results"][1]);
  };

  EXPECT_THAT(finding("echo 'A = 1' >> calc.py"), HasSubstr("has no test that fails without it"));
  EXPECT_THAT(finding("echo 'def test_a(): pass' > tests/test_a.py"),
              HasSubstr("passes without the change too"));
  EXPECT_THAT(finding("echo 'B = 1' >> calc.py; echo 'from calc import B' > tests/test_b.py"),
              HasSubstr("the new tests fail without the change"));
}

}  // namespace
}  // namespace snodo::test
