// The main job: `snodo init`, then `snodo run`, to a landed commit.
#include <thread>

#include "tests/support/paths.h"
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

using Role = ModelCall::Role;
using RunTest = EndToEnd;

const Files kPython = {
    {"pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['.']\n"},
    {"calc.py", "def add(a, b):\n    return a - b\n"},
    {"tests/test_calc.py", "from calc import add\n\ndef test_add():\n    assert add(2, 2) == 4\n"}};

ModelAnswer Edit(const std::string& path, const std::string& old_text,
                 const std::string& new_text) {
  return UseTool("edit_file", {{"path", path}, {"old_text", old_text}, {"new_text", new_text}});
}

TEST_F(RunTest, TheAgentMendsAPythonProjectOverTheAnthropicFormat) {
  project.Init("solo", kPython);
  project.UseModels(models);
  models.Script(CoderDoes({UseTool("search", {{"pattern", "def add"}}),
                           UseTool("read_file", {{"path", "calc.py"}}),
                           Edit("calc.py", "a - b", "a + b"), ShellAnswer("pytest -q")}));
  const std::string base = project.Head();

  const Json payload = project.RunTask("Make add return the sum");

  ASSERT_THAT(payload, EndsAs("landed"));
  EXPECT_EQ(project.Read("calc.py"), "def add(a, b):\n    return a + b\n");
  EXPECT_EQ(
      project.Git({"log", "-1", "--format=%H %P %an %s %(trailers:key=Snodo-Task,valueonly)"}),
      absl::StrCat(TextMember(payload, "commit"), " ", base, " Test User Make add return the sum ",
                   TextMember(payload, "task_id")));
  EXPECT_EQ(project.Git({"show", "--name-only", "--format="}), "calc.py");
  EXPECT_EQ(project.Git({"status", "--short"}), "?? .snodo/");
  EXPECT_THAT(models.calls(Role::kCoder).back().text,
              AllOf(HasSubstr("calc.py:1: def add"), HasSubstr("1 passed")));
  const Json tests = project.Events("verification_executed").at(0);
  EXPECT_EQ(tests["command"], "pytest");
  EXPECT_EQ(tests["commit"], payload["commit"]);
  EXPECT_THAT(TextMember(tests, "output_tail"), HasSubstr("1 passed"));
  EXPECT_EQ(project.Git({"fsck", "--no-dangling"}), "");
}

TEST_F(RunTest, TheAgentMendsANodeProjectOverTheOpenAiFormat) {
  project.Init("solo", {{"package.json", R"({"name": "calc", "scripts": {"test": "node --test"}})"},
                        {"calc.js", "exports.add = (a, b) => a - b;\n"},
                        {"test/calc.test.js",
                         "require('node:assert').equal(require('../calc').add(2, 2), 4);\n"}});
  project.UseModels(models, "", "gpt-6-luna");
  models.Script(CoderDoes({Edit("calc.js", "a - b", "a + b")}));

  ASSERT_THAT(project.RunTask("Make add return the sum"), EndsAs("landed"));

  EXPECT_EQ(project.Git({"show", "--name-only", "--format="}), "calc.js");
  EXPECT_THAT(TextMember(project.Events("verification_executed").at(0), "output_tail"),
              HasSubstr("pass 1"));
}

TEST_F(RunTest, LandsInACloneOfThisProject) {
  if (!Exists(SourceFolder() / ".git")) GTEST_SKIP() << "the sources are not a git checkout";
  project.Git({"-c", "safe.directory=*", "clone", "--quiet", "--depth=30",
               "file://" + SourceFolder().native(), "../clone"});
  const UserProject clone(machine, "clone");
  clone.Git({"switch", "--quiet", "-C", "trunk"});
  ASSERT_THAT(clone.Snodo({"init", "--template", "solo", "--yes", "--test-command",
                           "bash -n dev && grep -q 'Show this' dev"}),
              Exits(0));
  clone.UseModels(models);
  models.Script(CoderDoes({Edit("dev", "\nTEXT\n", "\n  help             Show this\nTEXT\n"),
                           ShellAnswer("git status --short; git log --oneline | wc -l")}));

  ASSERT_THAT(clone.RunTask("List help among the commands"), EndsAs("landed"));

  EXPECT_THAT(machine.Run({"./dev", "help"}, clone.folder()).out, HasSubstr("Show this"));
  EXPECT_THAT(models.calls(Role::kCoder).back().last_results,
              AllOf(HasSubstr("\">\n M dev\n"), Not(HasSubstr("fatal"))));
}

TEST_F(RunTest, ADryRunNeedsNoKeyAndNoNetworkAndNeverLands) {
  machine.snodo.insert(machine.snodo.begin(), {BuildFolder() / "lib/snodo/bin/bwrap", "--dev-bind",
                                               "/", "/", "--unshare-net"});
  project.Init("solo", {{"Makefile", "test:\n\t@echo really tested\n"}}, "echo really tested");
  const std::string base = project.Head();

  const Json payload = project.RunTask("Try it out", {"--mock"});

  ASSERT_THAT(payload, EndsAs("completed"));
  EXPECT_EQ(project.Head(), base);
  EXPECT_EQ(project.Git({"rev-parse", payload["branch"]}), TextMember(payload, "commit"));
  EXPECT_THAT(TextMember(payload, "branch"),
              ::testing::MatchesRegex("task/task_[0-9a-f]{12}/try-it-out"));
  const Json tests = project.Events("verification_executed").at(0);
  EXPECT_EQ(tests["output_tail"], "really tested\n");
  EXPECT_EQ(tests["mock"], true);
  EXPECT_THAT(project.Snodo({"task", "land", payload["task_id"]}).err, HasSubstr("can never land"));
  EXPECT_THAT(project.Snodo({"run", "--retry", payload["task_id"], "more", "--coder", "litellm"}),
              Exits(1));
  EXPECT_EQ(project.Head(), base);
}

TEST_F(RunTest, EveryTemplatePassesADryRun) {
  project.Commit({{"src/app.py", "\n"}});
  for (const std::string name :
       {"solo", "team", "2+n", "intent", "greenfield", "feature-warden", "bugfix-surgeon"}) {
    ASSERT_THAT(project.Snodo({"init", "-t", name, "-y", "-f"}), Exits(0));
    EXPECT_THAT(project.RunTask("Try " + name, {"--mock"}), EndsAs("completed")) << name;
  }
}

TEST_F(RunTest, AMissingKeyStopsTheRunBeforeItStarts) {
  project.Init("solo", kPython);

  const Ran ran = project.Snodo({"run", "Anything"});

  EXPECT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.err, AllOf(HasSubstr("ANTHROPIC_API_KEY"), HasSubstr("--mock")));
  EXPECT_THAT(project.Events("task_submitted"), IsEmpty());
}

TEST_F(RunTest, EightRunsAtOnceAllLandAndTheChainVerifies) {
  project.Govern({});
  std::vector<Json> payloads(8);
  {
    std::vector<std::jthread> runs;
    runs.reserve(payloads.size());
    for (size_t i = 0; i < payloads.size(); ++i) {
      runs.emplace_back(
          [&, i] { payloads[i] = project.RunTask(absl::StrCat("echo ", i, " > file", i)); });
    }
  }

  EXPECT_THAT(payloads, Each(EndsAs("landed")));
  EXPECT_EQ(project.Git({"rev-list", "--count", "HEAD"}), "9");
  EXPECT_EQ(project.Git({"status", "--short"}), "");
  for (int i = 0; i < 8; ++i)
    EXPECT_EQ(project.Read(absl::StrCat("file", i)), absl::StrCat(i, "\n"));
  Words tested;
  for (const Json& event : project.Events("verification_executed")) {
    if (event["validator_id"] == "tests") tested.push_back(event["commit"]);
  }
  for (const Json& payload : payloads)
    EXPECT_THAT(tested, ::testing::Contains(TextMember(payload, "commit")));
  EXPECT_THAT(project.Snodo({"audit", "verify"}), Exits(0));
}

TEST_F(RunTest, G3WorksOnMasterAndFromASubfolder) {
  project.Git({"switch", "--quiet", "-c", "master"});
  project.Govern({}, {{"deep/down/file", ""}});

  const Ran ran =
      machine.Run(machine.SnodoWords({"run", "touch made"}), project.folder() / "deep/down");

  EXPECT_THAT(ran, Exits(0));
  EXPECT_THAT(ran.out, HasSubstr("on master"));
  EXPECT_TRUE(project.Has("made"));
}

TEST_F(RunTest, G3ExplainsARepositoryWithNoCommitOrNoBranch) {
  project.Write({{".snodo/protocol.yml", ScriptProtocol().Yaml()}});
  const Ran unborn = project.Snodo({"run", "touch made"});
  project.Govern({});
  project.Git({"switch", "--quiet", "--detach"});
  const Ran detached = project.Snodo({"run", "touch made"});

  EXPECT_THAT((std::vector{unborn, detached}), Each(Exits(1)));
  EXPECT_THAT(unborn.err, AllOf(HasSubstr("no commit"), HasSubstr("git commit")));
  EXPECT_THAT(detached.err, AllOf(HasSubstr("detached"), HasSubstr("git switch")));
  EXPECT_FALSE(project.Has("made"));
}

TEST_F(RunTest, AProjectInASubfolderRunsItsCommandsThere) {
  project.Commit(
      {{"api/.snodo/protocol.yml", ScriptProtocol().Yaml()}, {"api/check.sh", "test -e made\n"}});

  EXPECT_THAT(machine.Run(machine.SnodoWords({"run", "touch made"}), project.folder() / "api"),
              Exits(0));

  EXPECT_TRUE(project.Has("api/made"));
}

TEST_F(RunTest, ARunSeesTheProtocolAndThePathAsTheyAreNow) {
  project.Govern({});
  ASSERT_THAT(project.RunTask("touch one"), EndsAs("landed"));
  project.Write(
      {{".snodo/protocol.yml", ScriptProtocol{.more = "protected_paths: [vault]\n"}.Yaml()}});
  WriteFiles(machine.root(), {{"home/tools/bin/greet", "#!/bin/sh\necho hello\n"}});
  std::filesystem::permissions(machine.root() / "home/tools/bin/greet",
                               std::filesystem::perms::owner_all);
  machine.environment["PATH"] += ":" + (machine.root() / "home/tools/bin").native();

  EXPECT_THAT(project.RunTask("touch vault"), EndsAs("blocked"));
  EXPECT_THAT(project.RunTask("greet > greeting"), EndsAs("landed"));

  EXPECT_EQ(project.Read("greeting"), "hello\n");
  EXPECT_THAT(project.Events("protocol_adopted"), SizeIs(2));
}

TEST_F(RunTest, OnlyNewCommitsAreUploadedAndHistoryIsBounded) {
  project.Govern({}, {{"big", std::string(1000, 'x')}});
  const auto commit_many = [&] {
    ASSERT_THAT(
        machine.Run({"sh", "-ec",
                     "for i in $(seq 30); do echo $i >> log; git add log; git commit -qm $i; done"},
                    project.folder()),
        Exits(0));
  };
  commit_many();
  ASSERT_THAT(project.RunTask("git rev-list --count HEAD > depth"), EndsAs("landed"));
  commit_many();

  const Json later = project.RunTask("cp big copy");
  project.Git({"switch", "--quiet", "-c", "old", "HEAD~55"});
  const Json older = project.RunTask("cp big copy");

  EXPECT_EQ(project.Git({"show", "main:depth"}), "20");
  EXPECT_THAT((std::vector{later, older}), Each(EndsAs("landed")));
  EXPECT_THAT(machine.Sql("SELECT id FROM commits WHERE basis = ''"), SizeIs(1));
}

TEST_F(RunTest, LinksModesSubmodulesAndOddNamesSurviveAChange) {
  project.Govern({}, {{"old/gone", "x"}, {"becomes_folder", "x"}});
  project.Git({"update-index", "--add", "--cacheinfo", "160000," + project.Head() + ",vendored"});
  project.Git({"commit", "--quiet", "-m", "A submodule"});

  ASSERT_THAT(
      project.RunTask(
          "rm -r old becomes_folder; mkdir becomes_folder; touch becomes_folder/x ; "
          "ln -s /etc/passwd link; chmod +x check.sh; touch \"$(printf 'caf\\351 \\n-x')\""),
      EndsAs("landed"));

  EXPECT_EQ(project.Git({"ls-tree", "-r", "--format=%(objectmode) %(path)", "HEAD", "--",
                         "becomes_folder", "check.sh", "link", "old", "vendored"}),
            "100644 becomes_folder/x\n100755 check.sh\n120000 link\n160000 vendored");
  EXPECT_TRUE(project.Has("caf\xE9 \n-x"));
  EXPECT_THAT(project.Snodo({"audit", "verify"}), Exits(0));
}

TEST_F(RunTest, WhatATaskCannotChangeOrSeeIsNamed) {
  project.Govern({}, {{".gitattributes", "*.bin filter=lfs\n"},
                      {".gitmodules", "[submodule \"v\"]\n\tpath = vendored\n"}});
  project.Git({"update-index", "--add", "--cacheinfo", "160000," + project.Head() + ",vendored"});
  project.Git({"commit", "--quiet", "-m", "A submodule"});

  EXPECT_THAT(TextMember(project.RunTask("touch fine vendored/edit"), "reason"),
              HasSubstr("inside the submodule vendored"));
  EXPECT_THAT(TextMember(project.RunTask("echo raw > big.bin"), "reason"),
              HasSubstr("big.bin must go through the git filter `lfs`"));
  EXPECT_THAT(TextMember(project.RunTask("echo cat vendored/lib > check.sh"), "progress"),
              HasSubstr("no content for submodules or LFS files: vendored, *.bin"));
}

TEST_F(RunTest, ThePayloadHasEveryField) {
  project.Govern({});

  const Json payload = project.RunTask("echo one > file");

  for (const char* field : {"schema",          "ok",
                            "status",          "halt_type",
                            "final_decision",  "raw_halt_type",
                            "phase",           "reason",
                            "blocker_reason",  "hint",
                            "task_id",         "task_spec",
                            "iteration",       "current_mode",
                            "coder",           "coder_model",
                            "coder_binary",    "coder_version",
                            "judging_model",   "validator_results",
                            "policy_decision", "pre_validation",
                            "post_validation", "spec_authoring",
                            "artifacts_count", "change_size",
                            "attempts"}) {
    EXPECT_TRUE(payload.contains(field)) << field;
  }
  EXPECT_EQ(payload["schema"], "snodo.run.v1");
  EXPECT_EQ(payload["final_decision"], "completed");
  EXPECT_EQ(
      DumpJson(payload["attempts"]),
      R"({"total":1,"coder_dispatches":1,"history":[{"attempt":1,"outcome":"passed"}],"omitted":0})");
  EXPECT_EQ(DumpJson(payload["change_size"]),
            R"({"files_changed":1,"lines_added":1,"lines_deleted":0})");
}

TEST_F(RunTest, TheClassifierDoesNotHoldUpTheTaskAndGroupsWorkInWaves) {
  project.Init("solo", {}, "true");
  project.UseModels(models);
  std::atomic<bool> release = false;
  models.Script([&](const ModelCall& call) {
    if (call.role != Role::kClassifier) return CoderDoes({ShellAnswer("echo x >> file")})(call);
    WaitUntil("the task has landed", [&] { return release.load(); });
    return call.text.find("w_0001: A goal") == std::string::npos
               ? Agreeable(call)
               : ModelAnswer{
                     .text =
                         R"({"flow_type": "Defect", "task_summary": "More", "wave_id": "w_0001"})"};
  });

  ASSERT_THAT(project.RunTask("First"), EndsAs("landed"));
  release = true;
  WaitUntil("it is classified", [&] { return project.Events("task_classified").size() == 1; });
  ASSERT_THAT(project.RunTask("Second"), EndsAs("landed"));
  WaitUntil("both are classified", [&] { return project.Events("task_classified").size() == 2; });

  EXPECT_THAT(project.Events("wave_created"), SizeIs(1));
  EXPECT_EQ(project.Events("task_classified")[1]["wave_id"], "w_0001");
  EXPECT_EQ(project.Events("task_classified")[1]["flow_type"], "defect");
  EXPECT_THAT(machine.Sql("SELECT id FROM tasks WHERE credentials IS NOT NULL"), IsEmpty());
}

TEST_F(RunTest, TwoUnusableClassificationsLeaveAFeatureWithNoWave) {
  project.Init("solo", {}, "true");
  project.UseModels(models);
  models.Script([](const ModelCall& call) {
    return call.role == Role::kClassifier ? ModelAnswer{.text = "Hm."}
                                          : CoderDoes({ShellAnswer("touch x")})(call);
  });

  ASSERT_THAT(project.RunTask("Anything"), EndsAs("landed"));
  WaitUntil("it is classified", [&] { return !project.Events("task_classified").empty(); });

  EXPECT_THAT(models.calls(Role::kClassifier), SizeIs(2));
  EXPECT_EQ(project.Events("task_classified")[0]["flow_type"], "feature");
  EXPECT_EQ(project.Events("task_classified")[0]["wave_id"], nullptr);
}

TEST_F(RunTest, RulesThatCannotBeEnforcedAreRefusedRatherThanIgnored) {
  project.Govern({.execution = "approvals: 1"});
  const Ran ran = project.Snodo({"run", "touch x"});
  EXPECT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.err, HasSubstr("cannot do"));
}

}  // namespace
}  // namespace snodo::test
