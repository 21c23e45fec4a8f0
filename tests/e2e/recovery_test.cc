// Fix attempts, rewrites and retries, and each way in which a task can halt.
#include <absl/strings/match.h>
#include <re2/re2.h>

#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

using Role = ModelCall::Role;
using RecoveryTest = EndToEnd;

constexpr const char* kFixes = "delivery: local_merge, max_recovery_depth: 2";

TEST_F(RecoveryTest, TheSecondAttemptSeesTheFailingOutputAndLands) {
  project.Init(
      "solo",
      {{"check.sh",
        "test \"$(cat answer)\" = 42 || { echo \"wanted 42, got $(cat answer)\"; exit 1; }\n"}},
      "sh check.sh");
  project.UseModels(models);
  models.Script([](const ModelCall& call) {
    if (absl::StrContains(call.text, "wanted 42, got 41"))
      return CoderDoes({WriteFileAnswer("answer", "42")})(call);
    return CoderDoes(
        {WriteFileAnswer("answer", "41"), WriteFileAnswer("kept", "from the first attempt")})(call);
  });

  const Json payload = project.RunTask("Find the answer");

  ASSERT_THAT(payload, EndsAs("landed"));
  EXPECT_EQ(DumpJson(payload["attempts"]["history"]),
            R"([{"attempt":1,"outcome":"blocked"},{"attempt":2,"outcome":"passed"}])");
  EXPECT_EQ(project.Git({"show", "--name-only", "--format="}), "answer\nkept");
  EXPECT_EQ(project.Git({"rev-list", "--count", "HEAD"}), "2");
  EXPECT_THAT(models.calls_to("security"), SizeIs(1));
  EXPECT_THAT(project.Events("token_consumed"), SizeIs(2));
  EXPECT_EQ(project.Events("recovery_resolved").at(0)["attempt_ref"],
            TextMember(payload, "task_id") + "_fix_1");
}

TEST_F(RecoveryTest, ATaskThatNeverConvergesEndsAsABlockerWithARetryThatIsSafeToPaste) {
  project.Govern({.execution = kFixes}, {{"check.sh", "wc -l count; test -e fixed\n"}});

  const Ran ran = project.Snodo({"run",
                                 "echo x >> count; test ! -e hint || touch fixed # '; touch "
                                 "pasted; $(touch pasted) `touch pasted`"});

  ASSERT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.out, HasSubstr("Halted (blocker)"));
  EXPECT_EQ(project.Events("halt").at(0)["raw_halt_type"], "recovery_exhausted");
  EXPECT_THAT(project.Events("dispatch"), SizeIs(3));
  std::string command;
  ASSERT_TRUE(RE2::PartialMatch(ran.out, "\nRetry: (.*)\n$", &command));
  EXPECT_THAT(command, ::testing::MatchesRegex("snodo run --retry task_[0-9a-f]{12}"));

  project.Commit({{"hint", ""}});
  machine.environment["PATH"] += ":" + Path(machine.snodo[0]).parent_path().native();
  EXPECT_THAT(machine.Run({"sh", "-c", command}, project.folder()), Exits(0));
  EXPECT_EQ(project.Read("count"), "x\nx\nx\nx\n");
  EXPECT_FALSE(project.Has("pasted"));
}

TEST_F(RecoveryTest, TheSameFailureTwiceIsAStallEvenIfItsTimingDiffers) {
  project.Govern({.execution = "max_recovery_depth: 9"},
                 {{"check.sh", "echo \"1 failed in 0.$(wc -l < count)s\"; false\n"}});

  const Json payload = project.RunTask("echo x >> count");

  EXPECT_THAT(payload, EndsAs("recovery_stalled"));
  EXPECT_EQ(payload["attempts"]["total"], 2);
}

TEST_F(RecoveryTest, AFixThatChangesNothingGivesAFlakyTestNoSecondChance) {
  project.Govern({.execution = kFixes}, {{"check.sh", "false\n"}});

  const Json payload = project.RunTask("touch same");

  EXPECT_THAT(payload, EndsAs("recovery_stalled"));
  EXPECT_THAT(TextMember(payload, "reason"), HasSubstr("tests: "));
  EXPECT_EQ(std::ranges::count(project.Events("verification_executed"), "tests",
                               [](const Json& event) { return TextMember(event, "validator_id"); }),
            1);
}

TEST_F(RecoveryTest, TheCoderOfARetryCanMendAPreparationThatItBroke) {
  project.Govern({.execution = "prepare_command: sh setup.sh"}, {{"setup.sh", "true\n"}});
  const Json broken = project.RunTask(
      "if grep -q 'setup is [b]roken' /tmp/input; then echo : > setup.sh; else echo 'echo setup "
      "is' broken\\; false > setup.sh; fi");
  ASSERT_THAT(broken, EndsAs("environment_error"));

  EXPECT_THAT(project.Payload({"run", "--retry", broken["task_id"]}), EndsAs("completed"));
}

TEST_F(RecoveryTest, FixesThatLeaveOnlyWarnsEndInEscalation) {
  project.Govern(
      {.execution = kFixes,
       .validators = {
           "{validator_id: lint, validator_type: command, evaluation_phase: post_execute, tooling: "
           "{command: 'wc -l count; false', on_failure: warn}}"}});

  const Json payload = project.RunTask("echo x >> count");

  EXPECT_THAT(payload, EndsAs("escalated"));
  EXPECT_EQ(payload["attempts"]["total"], 3);
}

TEST_F(RecoveryTest, NoFixIsTriedOnceTheChangeRemovesAFileThatTheSpecNames) {
  project.Govern({.execution = kFixes}, {{"lib/old.py", ""}, {"check.sh", "test -e lib/old.py\n"}});

  EXPECT_THAT(project.RunTask("rm lib/old.py"), EndsAs("blocked"));

  EXPECT_THAT(project.Events("spec_premise_stale"), SizeIs(1));
}

TEST_F(RecoveryTest, RetriesAppendReplaceStartAfreshAndRunOut) {
  project.Govern({.execution = "delivery: local_merge, max_recovery_depth: 0, max_retries: 4"},
                 {{"check.sh", "test -e done\n"}});
  const std::string id = project.RunTask("touch first")["task_id"];
  const auto retry = [&](Words flags) {
    flags.insert(flags.begin(), {"run", "--retry", id});
    return project.Payload(flags);
  };

  EXPECT_EQ(retry({"Positional.", "--append-spec", "Appended."})["task_spec"],
            "touch first\n\nPositional.\n\nAppended.");
  EXPECT_EQ(retry({"--replace-spec", "touch second"})["artifacts_count"], 2);
  EXPECT_THAT(retry({"--replace-spec", "touch done", "--fresh-start"}), EndsAs("landed"));

  EXPECT_EQ(project.Git({"show", "--name-only", "--format="}), "done");
  EXPECT_THAT(project.Snodo({"task", "show", id}).out,
              HasSubstr("Superseded spec\n  touch second"));
  EXPECT_THAT(project.Snodo({"run", "--retry", id}).err, HasSubstr("is closed"));
  for (const Words& misuse :
       std::vector<Words>{{"run", "x", "--append-spec", "y"},
                          {"run", "--replace-spec", "y"},
                          {"run", "x", "--fresh-start"},
                          {"run", "--retry", id, "--append-spec", "a", "--replace-spec", "b"},
                          {"run"}}) {
    EXPECT_THAT(project.Snodo(misuse), Exits(2));
  }

  project.Govern({.execution = "max_recovery_depth: 0, max_retries: 1"}, {{"check.sh", "false\n"}});
  const Json spent = project.RunTask("touch more");
  EXPECT_EQ(spent["retryable"], false);
  EXPECT_THAT(project.Snodo({"run", "--retry", spent["task_id"]}).err, HasSubstr("max_retries"));
}

TEST_F(RecoveryTest, ARetryReusesVerdictsUntilTheCacheIsCleared) {
  project.UseModels(models);
  project.Govern({.validators = {"{validator_id: before, validator_type: llm, criteria: [c]}"}},
                 {{"check.sh", "echo the old failure; false\n"}});
  const std::string id = project.RunTask("touch x")["task_id"];

  EXPECT_EQ(
      project.Payload({"run", "--retry", id})["pre_validation"]["validator_results"][1]["reused"],
      true);
  EXPECT_THAT(models.calls_to("before"), SizeIs(1));
  EXPECT_EQ(project.Payload({"cache", "clear"})["cleared"], 1);
  project.Payload({"run", "--retry", id});

  ASSERT_THAT(models.calls_to("before"), SizeIs(2));
  EXPECT_THAT(models.calls_to("before")[1].text,
              AllOf(HasSubstr("no part of the task"), HasSubstr("the old failure")));
}

TEST_F(RecoveryTest, AWarnedSpecIsRewrittenAndTheCoderSeesBothTexts) {
  project.Init("intent", {}, "true");
  project.UseModels(models);
  models.Script([](const ModelCall& call) {
    if (call.role == Role::kRewriter) return ModelAnswer{.text = "Outcome: a greeting exists."};
    if (call.role == Role::kJudge && !absl::StrContains(call.text, "Outcome:"))
      return Verdict(call, "warn", "names no outcome");
    return CoderDoes({WriteFileAnswer("greeting", "hello")})(call);
  });

  const Json payload = project.RunTask("greet somehow");

  ASSERT_THAT(payload, EndsAs("landed"));
  EXPECT_EQ(
      DumpJson(payload["spec_authoring"]),
      R"({"attempt":1,"triggered_by":["spec-manners"],"original":"greet somehow","authored":"Outcome: a greeting exists."})");
  EXPECT_THAT(models.calls(Role::kRewriter).at(0).text, HasSubstr("names no outcome"));
  EXPECT_THAT(models.calls(Role::kCoder).at(0).text,
              AllOf(HasSubstr("greet somehow"), HasSubstr("Outcome: a greeting exists.")));
}

TEST_F(RecoveryTest, AfterTwoRewritesAPersonIsAsked) {
  project.Init("intent", {}, "true");
  project.UseModels(models);
  models.Script([](const ModelCall& call) {
    return call.role == Role::kJudge ? Verdict(call, "warn")
                                     : ModelAnswer{.text = "Down", .status = 400};
  });

  const Json payload = project.RunTask("vague");

  EXPECT_THAT(payload, EndsAs("escalated"));
  EXPECT_EQ(payload["spec_authoring"]["authored"], "vague");
  EXPECT_THAT(models.calls(Role::kRewriter), SizeIs(2));
}

using HaltTest = EndToEnd;

TEST_F(HaltTest, AModeWithNoGateHaltsAsWf3) {
  project.Commit(
      {{".snodo/protocol.yml",
        "{protocol_id: p, name: P, initial_mode: m, modes: [{mode_id: m, name: M, tools: [edit]}], "
        "validators: [{validator_id: v, validator_type: quality}]}"}});

  EXPECT_THAT(project.RunTask("anything", {"--mock"}), EndsAs("wf3"));
}

TEST_F(HaltTest, FiftyRoundsAreTheMost) {
  project.Govern({.execution = "max_recovery_depth: 20, max_total_fix_attempts: 100"},
                 {{"check.sh", "wc -l count; false\n"}});
  const std::string id = project.RunTask("echo x >> count")["task_id"];
  project.Payload({"run", "--retry", id});

  const Json payload = project.Payload({"run", "--retry", id});

  EXPECT_THAT(payload, EndsAs("max_iterations"));
  EXPECT_EQ(payload["attempts"]["omitted"], 30);
}

TEST_F(HaltTest, CommandsThatFailOrChangeNothing) {
  project.Govern({.coder_config = ", timeout_seconds: 1", .tooling = ", timeout: 1"});

  EXPECT_THAT(project.RunTask("true"), EndsAs("no_file_operations"));
  EXPECT_THAT(project.RunTask("touch x; exit 3"), EndsAs("environment_error"));
  EXPECT_THAT(project.RunTask("echo no-such-runner > check.sh"), EndsAs("validator_error"));
  EXPECT_THAT(project.RunTask("echo sleep 60 > check.sh"), EndsAs("validator_error"));
  EXPECT_THAT(project.RunTask("echo exit 127 > check.sh"), EndsAs("blocked"));
  const Json idle = project.RunTask("sleep 60");
  EXPECT_THAT(idle, EndsAs("environment_error"));
  EXPECT_EQ(idle["timed_out"], true);
  EXPECT_EQ(idle["post_validation"]["outcome"], "skipped");
  EXPECT_THAT(project.RunTask("touch in_time; sleep 60"), EndsAs("landed"));
}

class AgentHaltTest : public EndToEnd {
 protected:
  AgentHaltTest() {
    project.Init("solo", {{".gitignore", "ignored\n"}}, "true");
    project.UseModels(
        models, "llm: {num_retries: 1, coder: {max_tool_turns: 8, silence_timeout_seconds: 1}}\n");
  }

  Json RunWith(const ModelScript& coder) {
    models.Script([=](const ModelCall& call) {
      return call.role == Role::kCoder ? coder(call) : Agreeable(call);
    });
    return project.RunTask("Do it");
  }
};

TEST_F(AgentHaltTest, WritingOnlyIgnoredFilesDoesNotMoveTheHead) {
  EXPECT_THAT(RunWith(CoderDoes({WriteFileAnswer("ignored", "x")})), EndsAs("head_not_moved"));
}

TEST_F(AgentHaltTest, RunningOutOfTurnsHaltsUnlessThereIsWorkToJudge) {
  EXPECT_THAT(
      RunWith([](const ModelCall& call) { return ShellAnswer(absl::StrCat("echo ", call.turn)); }),
      EndsAs("turn_budget_exhausted"));

  const Json payload = RunWith(
      [](const ModelCall& call) { return WriteFileAnswer("file", absl::StrCat(call.turn)); });

  EXPECT_THAT(payload, EndsAs("landed"));
  EXPECT_EQ(payload["turn_budget_exhausted"], true);
}

TEST_F(AgentHaltTest, M4AModelThatRepeatsOneCallIsStopped) {
  const Json payload =
      RunWith([](const ModelCall&) { return UseTool("list_files", Json::object()); });

  EXPECT_THAT(payload, EndsAs("execution_error"));
  EXPECT_THAT(TextMember(payload, "reason"),
              HasSubstr("repeated the same call 5 times: list_files"));
  EXPECT_THAT(models.calls(Role::kCoder), SizeIs(5));
}

TEST_F(AgentHaltTest, M1HalfAToolCallIsNotRun) {
  for (const ModelAnswer::Flaw flaw :
       {ModelAnswer::Flaw::kDropsConnection, ModelAnswer::Flaw::kFallsSilent}) {
    ModelAnswer half = ShellAnswer("touch ran");
    half.flaw = flaw;
    const Json payload = RunWith([=](const ModelCall&) { return half; });
    EXPECT_THAT(payload, EndsAs("execution_error"));
    EXPECT_THAT(TextMember(payload, "progress"),
                AllOf(HasSubstr("tried 2 times"), Not(HasSubstr("shell touch"))));
  }
  EXPECT_THAT(models.calls(Role::kCoder),
              AllOf(SizeIs(4), Each(::testing::Field(&ModelCall::turn, 0))));
}

}  // namespace
}  // namespace snodo::test
