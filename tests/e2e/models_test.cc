// Models and recons, as a user meets them.
#include <absl/strings/match.h>

#include <atomic>
#include <csignal>

#include "tests/support/team.h"
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

using Role = ModelCall::Role;

class ModelsTest : public EndToEnd {
 protected:
  std::string Google() const {
    return absl::StrCat("  google: {base_url: '", models.gemini_url(), "', api_key: ", kProviderKey,
                        "}\n");
  }
  Words Listed(Words flags) {
    flags.insert(flags.begin(), "models");
    Words names;
    const Json listing = project.Payload(flags);
    for (const Json& model : listing["models"]) names.push_back(model["full_string"]);
    return names;
  }
};

TEST_F(ModelsTest, ATaskLandsInEachFormat) {
  project.Init("solo", {{"a", ""}}, "true");
  for (const std::string model : {"gemini/gemini-4-argon", "openai/responses/gpt-6-luna"}) {
    project.UseModels(models, Google(), model);
    models.Script(CoderDoes({WriteFileAnswer("a", model), ShellAnswer("cat a")}));

    ASSERT_THAT(project.RunTask("Use " + model), EndsAs("landed"));

    EXPECT_EQ(project.Read("a"), model);
    EXPECT_THAT(models.calls(Role::kCoder).back().last_results, HasSubstr(model));
  }
}

TEST_F(ModelsTest, M2M3ACallThatWasUnderWayAtACrashIsMarkedInterruptedAndNotRunAgain) {
  project.Init("solo", {{"a", ""}}, "true");
  project.UseModels(models);
  models.Script(CoderDoes({WriteFileAnswer("kept", "1"), ShellAnswer("touch lost; sleep 300")}));
  Running run = project.StartSnodo({"run", "Survive"});
  WaitUntil("the command runs", [&] { return absl::StrContains(run.output(), "sleep 300"); });

  ASSERT_EQ(kill(machine.StackProcess("snodo-worker"), SIGKILL), 0);

  ASSERT_EQ(run.process.Wait(), 0) << run.output();
  const std::vector<ModelCall> calls = models.calls(Role::kCoder);
  ASSERT_THAT(calls, SizeIs(3));
  EXPECT_THAT(calls[2].last_results, HasSubstr("interrupted"));
  EXPECT_TRUE(project.Has("kept"));
  EXPECT_FALSE(project.Has("lost"));
}

TEST_F(ModelsTest, M2ACoderThatOutgrowsItsContextBeforeAResultGoesOnFromAListOfItsSteps) {
  project.Init("solo", {{"a", ""}}, "true");
  project.UseModels(models);
  models.Script([](const ModelCall& call) {
    if (call.role != Role::kCoder || absl::StrContains(call.text, "Your work so far"))
      return Agreeable(call);
    return call.turn == 0 ? ShellAnswer("echo once >> a")
                          : ModelAnswer{.text = "prompt is too long", .status = 400};
  });

  const Json payload = project.RunTask("Append");

  EXPECT_THAT(payload, EndsAs("landed"));
  EXPECT_EQ(project.Read("a"), "once\n");
  EXPECT_THAT(models.calls(Role::kCoder).back().text,
              AllOf(HasSubstr("Append"), HasSubstr("echo once")));
  EXPECT_THAT(TextMember(payload, "progress"), HasSubstr("outgrown the model's context"));
}

TEST_F(ModelsTest, AJudgeWithASmallContextReadsTheChangeInParts) {
  project.Govern({.validators = {"{validator_id: judge, validator_type: llm, evaluation_phase: "
                                 "post_execute, criteria: [c]}"}});
  project.UseModels(models, "model_info: {claude-sonnet-5-6: {context_tokens: 6000}}");
  models.Script([](const ModelCall& call) {
    return call.role == Role::kJudge && absl::StrContains(call.text, "+5000\n")
               ? Verdict(call, "blocker")
               : Agreeable(call);
  });

  EXPECT_THAT(project.RunTask("seq 5000 > numbers"), EndsAs("blocked"));
  EXPECT_GT(models.calls(Role::kJudge).size(), 2U);
}

TEST_F(ModelsTest, ListsComeFromEveryPageWithTheCataloguesPricesAndAreKeptUntilFlushed) {
  project.UseModels(models, Google());

  EXPECT_EQ(project.Payload({"models"})["providers"], Json({"anthropic", "openai", "google"}));
  EXPECT_THAT(Listed({"-p", "Anthropic"}),
              ElementsAre("claude-haiku-4-5", "claude-new", "claude-opus-4-5"));
  EXPECT_THAT(Listed({"--id-contains", "NEW"}), ElementsAre("claude-new", "gpt-new", "gemini-new"));
  EXPECT_THAT(Listed({"-p", "openai", "--max-input-cost", "0.5"}), ElementsAre("gpt-4.1-nano"));
  EXPECT_THAT(Listed({"-p", "gemini", "--min-context", "2000", "--min-output-cost", "5"}),
              ElementsAre("gemini-2.5-pro"));
  EXPECT_THAT(project.Snodo({"models", "--min-context", "big"}), Exits(2));
  project.Write(
      {{"api.json",
        R"({"openai": {"models": {"gpt-new": {"cost": {"input": 0.25, "output": 1}}}}})"}});
  ASSERT_THAT(project.Snodo({"models", "--import-catalog", "api.json"}), Exits(0));
  ASSERT_THAT(project.Snodo({"down"}), Exits(0));
  const int asked = models.listings();
  EXPECT_THAT(Listed({"-p", "openai", "--max-input-cost", "0.5"}),
              ElementsAre("gpt-4.1-nano", "gpt-new"));
  EXPECT_EQ(models.listings(), asked);
  EXPECT_THAT(Listed({"-p", "openai", "--flush"}), SizeIs(3));
  EXPECT_EQ(models.listings(), asked + 1);
}

TEST_F(ModelsTest, KeysAndRolesAreTriedWithRealCalls) {
  EXPECT_THAT(project.Snodo({"config", "test"}), Exits(1));
  project.UseModels(models, Google() + "llm: {validator: {model: gemini-4-argon}}");
  EXPECT_THAT(project.Snodo({"config", "validate"}), Exits(0));
  EXPECT_THAT(project.Snodo({"config", "test"}), Exits(0));
  Words tried;
  for (const ModelCall& call : models.calls()) tried.push_back(call.model);
  EXPECT_THAT(tried, UnorderedElementsAre("claude-sonnet-5-6", "gpt-4.1-nano", "gemini-4-argon"));

  machine.environment["OTHER_KEY"] = "not-the-right-key";
  ASSERT_THAT(project.Snodo({"config", "add", "gemini", "--ref", "env:OTHER_KEY"}), Exits(0));
  const Json checked = project.Payload({"models", "--check"});

  EXPECT_EQ(checked["exit_code"], 1);
  EXPECT_EQ(checked["checks"][0]["roles"], "coder, classifier");
  EXPECT_EQ(checked["checks"][0]["ok"], true);
  EXPECT_THAT(TextMember(checked["checks"][1], "error"),
              AllOf(HasSubstr("check the key for `google`"), Not(HasSubstr("not-the-right-key"))));
  EXPECT_THAT(machine.Sql("SELECT id FROM recons WHERE credentials IS NOT NULL"), IsEmpty());
}

TEST_F(ModelsTest, ValidateNamesTheKeyAtFault) {
  const auto findings = [&](const std::string& yaml) {
    WriteFiles(machine.snodo_home(), {{"config.yml", yaml}});
    const Json result = project.Payload({"config", "validate"});
    EXPECT_EQ(result["exit_code"], 1);
    return result["findings"];
  };

  EXPECT_EQ(findings("llm:\n  coder:\n    max_tokens: many\n")[0]["path"], "llm.coder.max_tokens");
  EXPECT_THAT(TextMember(findings("llm: {recon: {models: [nobody/m]}}")[0], "hint"),
              HasSubstr("PROVIDER/MODEL"));
  EXPECT_EQ(findings("providers: {hub: {litellm_provider: openai}}")[0]["section"], "providers");
}

// Reads a file, and then gives the answers in turn.
ModelScript ScoutSays(const Words& answers) {
  return [=](const ModelCall& call) {
    if (call.turn == 0) return UseTool("search", {{"pattern", "tax"}});
    return ModelAnswer{.text = answers.at(std::min<size_t>(call.turn, answers.size()) - 1)};
  };
}

class ReconTest : public EndToEnd {
 protected:
  ReconTest() { project.Govern({}, {{"src/cart.py", "import tax\nrate = 5\n"}}); }
};

TEST_F(ReconTest, AgentsAnswerSideBySideFromTheCommitAndCiteIt) {
  project.UseModels(models, "llm: {recon: {models: [claude-a, gpt-b]}}");
  project.Write({{"src/cart.py", "uncommitted tax"}});
  models.Script([&](const ModelCall& call) {
    WaitUntil("all three have begun", [&] { return models.calls().size() >= 3; });
    return ScoutSays({"See `src/cart.py:2`, not localhost:8080. " + MadeUpCloudKey()})(call);
  });

  const Json recon = project.Payload({"recon", "Where is tax?", "src", "check.sh", "-n", "3"});

  EXPECT_EQ(recon["status"], "complete");
  ASSERT_EQ(recon["agents"].size(), 3U);
  EXPECT_EQ(recon["agents"][1]["model"], "gpt-b");
  EXPECT_EQ(recon["agents"][2]["citations"], Json::array({"src/cart.py:2"}));
  EXPECT_EQ(recon["usage"]["calls"], 6);
  EXPECT_THAT(TextMember(recon, "progress"), HasSubstr("uncommitted changes"));
  EXPECT_THAT(models.calls().back().last_results,
              AllOf(HasSubstr("import tax"), Not(HasSubstr("uncommitted"))));
  EXPECT_THAT(models.calls().back().tools, ElementsAre("read_file", "list_files", "search"));
  EXPECT_THAT(project.Snodo({"logs", recon["id"]}).out,
              AllOf(HasSubstr("Where is tax?"), HasSubstr("See `src/cart.py:2`"),
                    Not(HasSubstr(MadeUpCloudKey()))));
  EXPECT_EQ(project.Events("recon_completed").at(0)["answers"], 3);
  EXPECT_THAT(project.Snodo({"recon", "Why?", "nowhere"}).err,
              HasSubstr("nothing is committed at nowhere"));
  EXPECT_THAT(project.Snodo({"recon", "Why?", "-n", "2", "--model", "claude-a"}), Exits(2));
}

TEST_F(ReconTest, ACitationOfWhatIsNotThereIsSentBackOnceAndThenShownAsFalse) {
  project.UseModels(models);
  models.Script(ScoutSays({"In src/tax.py:3.", "In `src/cart.py:1` and `src/cart.py:9`."}));

  const Json agent = project.Payload({"recon", "Where?"})["agents"][0];

  EXPECT_THAT(models.calls().back().text, HasSubstr("There is no src/tax.py:3."));
  EXPECT_EQ(agent["citations"], Json::array({"src/cart.py:1"}));
  EXPECT_EQ(agent["false_citations"], Json::array({"src/cart.py:9"}));
}

TEST_F(ReconTest, ALoneAgentFallsBackAndOneThatIsSilentFailsAtTheDeadline) {
  project.UseModels(models, "llm: {recon: {models: [claude-down, claude-mute, claude-up]}}");
  models.Script([](const ModelCall& call) {
    if (call.model == "claude-down") return ModelAnswer{.text = "Bad", .status = 400};
    if (call.model == "claude-slow") return ModelAnswer{.flaw = ModelAnswer::Flaw::kFallsSilent};
    return ModelAnswer{.text = call.model == "claude-up" ? "`src/cart.py`" : " "};
  });
  EXPECT_EQ(project.Payload({"recon", "Where?"})["agents"][0]["model"], "claude-up");

  project.UseModels(models, "llm: {recon: {deadline_seconds: 1}}");
  const Json failed =
      project.Payload({"recon", "Where?", "--model", "claude-slow", "--model", "claude-down"});

  EXPECT_EQ(failed["exit_code"], 1);
  EXPECT_EQ(failed["status"], "failed");
  EXPECT_THAT(TextMember(failed["agents"][0], "error"), HasSubstr("deadline_seconds"));
}

TEST(TeamModelsTest, AServerUsesItsOwnKeysAndSpreadsAReconOverItsWorkers) {
  Team team;
  team.admin().Govern({.execution = "delivery: merge_queue",
                       .validators = {"{validator_id: judge, validator_type: llm, criteria: [c]}"}},
                      {{"a", "tax"}});
  team.Share();
  ModelServer models([&](const ModelCall& call) {
    if (call.role == Role::kRecon && call.turn == 0)
      WaitUntil("both workers have a step", [&] { return models.calls(Role::kRecon).size() >= 2; });
    return call.role == Role::kRecon ? ScoutSays({"`a:1`"})(call) : Agreeable(call);
  });
  team.UseModels(models);
  team.AddWorker({"--slots=1"});
  team.AddWorker({"--slots=1"});
  const UserProject& pat = *team.Add("pat").project;

  EXPECT_EQ(pat.Payload({"recon", "Where?", "-n", "2"})["agents"][1]["citations"],
            Json::array({"a:1"}));
  EXPECT_THAT(pat.Snodo({"recon", "Where?", "--model", "claude-dear"}).err,
              HasSubstr("server.allowed_models"));
  EXPECT_THAT(pat.Snodo({"models", "--check"}).out, HasSubstr("validator judge"));
  EXPECT_EQ(pat.Payload({"models", "-p", "anthropic"})["models"].size(), 3U);
  EXPECT_EQ(team.admin().Payload({"models", "--stats", "--by", "person"})["groups"][0]["person"],
            "pat");
  EXPECT_THAT(
      team.admin().Snodo({"admin", "config", "set", "providers.x.api_key_ref", "command:true"}).err,
      HasSubstr("runs no command"));
}

}  // namespace
}  // namespace snodo::test
