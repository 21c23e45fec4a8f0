// What calls cost, and the budgets that hold them.
#include <atomic>
#include <csignal>

#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

using Role = ModelCall::Role;

// A call of the scripted server's 100 tokens in and 20 out then costs $0.0002.
constexpr const char* kPrice = "model_info: {claude-sonnet-5-6: {input_cost: 1, output_cost: 5}}\n";
constexpr const char* kCostlyJudge = "{validator_id: judge, validator_type: llm, criteria: [c]}";

class CostTest : public EndToEnd {
 protected:
  void Govern(const std::string& budget) {
    project.Govern({.execution = "delivery: local_merge, budget: {" + budget + "}",
                    .validators = {kCostlyJudge}});
  }
  Json Stats(Words flags) {
    flags.insert(flags.begin(), {"models", "--stats"});
    return project.Payload(flags);
  }
  void AwaitSteps() {
    WaitUntil("no step is out", [&] { return machine.Sql("SELECT id FROM steps").empty(); });
  }
};

TEST_F(CostTest, CallsAreSummedEveryWayAndAnUnpricedOneIsNeverFree) {
  project.Govern(
      {.validators = {
           kCostlyJudge,
           "{validator_id: other, validator_type: llm, model: gpt-unlisted, criteria: [c]}"}});
  project.UseModels(models, kPrice);
  const std::string task = project.RunTask("touch a")["task_id"];
  AwaitSteps();

  const Json usage = project.Payload({"meta", task})["usage"];

  EXPECT_EQ(usage["calls"], 3);
  EXPECT_EQ(usage["cost"], nullptr);
  EXPECT_NEAR(usage["known_cost"].get<double>(), 0.0004, 1e-12);
  EXPECT_NEAR(usage["by_validator"]["judge"]["cost"].get<double>(), 0.0002, 1e-12);
  EXPECT_EQ(usage["by_validator"]["other"]["known_cost"], nullptr);
  EXPECT_THAT(project.Snodo({"runs"}).out,
              HasSubstr("partial ($0.000400, and 1 call with no price)"));
  for (const auto& [by, groups] : std::map<std::string, size_t>{{"model", 2},
                                                                {"role", 2},
                                                                {"validator", 2},
                                                                {"task", 1},
                                                                {"person", 1},
                                                                {"project", 1}}) {
    const Json stats = Stats({"--by", by});
    EXPECT_EQ(stats["groups"].size(), groups) << stats;
    EXPECT_EQ(stats["total"]["calls"], by == "validator" ? 2 : 3);
  }
  EXPECT_EQ(TextMember(Stats({"--by", "task"})["groups"][0], "task"), task);
}

TEST_F(CostTest, ACallThatItsTaskNoLongerWantsIsStillRecorded) {
  project.Govern({.validators = {kCostlyJudge}});
  project.UseModels(models, kPrice);
  models.Script([](const ModelCall&) {
    return ModelAnswer{.text = "Hm", .flaw = ModelAnswer::Flaw::kFallsSilent};
  });
  const Json started = project.Payload({"run", "touch a", "--background"});
  WaitUntil("both calls are under way", [&] { return models.silent_connections() == 2; });

  ASSERT_THAT(project.Snodo({"job", "cancel", started["job_id"]}), Exits(0));

  WaitUntil("they are recorded", [&] {
    return project.Payload({"meta", started["job_id"]})["usage"]["unmeasured_calls"] == 2;
  });
  EXPECT_EQ(project.Payload({"meta", started["job_id"]})["usage"]["cost"], nullptr);
}

TEST_F(CostTest, ATasksBudgetStopsItsCoderAndARaisedOneLetsItGoOn) {
  const std::string protocol =
      "protocol_id: p\nname: P\ninitial_mode: m\nmodes: [{mode_id: m, name: M, tools: [edit, "
      "merge], validators: [v]}]\n"
      "validators: [{validator_id: v, validator_type: command, tooling: {command: "
      "'true'}}]\nexecution: {delivery: local_merge, budget: {cost: ";
  project.Commit({{".snodo/protocol.yml", protocol + "0.25}}"}});
  project.UseModels(models, kPrice);
  models.Script([](const ModelCall& call) {
    if (call.role != Role::kCoder || call.turn == 5) return Agreeable(call);
    ModelAnswer answer = WriteFileAnswer(absl::StrCat("f", call.turn), "x");
    answer.prompt_tokens = 50'000;
    return answer;
  });

  const Json halted = project.RunTask("Write files");

  EXPECT_THAT(halted, EndsAs("budget_exhausted"));
  EXPECT_THAT(TextMember(halted, "reason"), HasSubstr("`execution.budget.cost` is $0.2500"));
  EXPECT_THAT(models.calls(Role::kCoder), SizeIs(3));
  EXPECT_THAT(project.Events("budget_exhausted"), SizeIs(1));
  project.Commit({{".snodo/protocol.yml", protocol + "5}}"}});
  EXPECT_THAT(project.Payload({"run", "--retry", halted["task_id"]}), EndsAs("landed"));
}

TEST_F(CostTest, AProjectsBudgetCountsEarlierTasksUntilItsPeriodEnds) {
  Govern("per_day: {tokens: 30000}, per_month: {tokens: 55000}");
  project.UseModels(models);
  models.Script([](const ModelCall& call) {
    ModelAnswer answer = Agreeable(call);
    answer.prompt_tokens = 24'980;
    return answer;
  });
  const auto validate = [&] {
    return project.Snodo({"validate", "Anything", "--validator", "judge"}).all();
  };

  EXPECT_THAT(validate(), HasSubstr("Passed"));
  EXPECT_THAT(validate(), HasSubstr("per_day.tokens` is 30000 tokens, with 5000 tokens left"));
  EXPECT_THAT(project.Snodo({"recon", "Why?"}).out, HasSubstr("per_day.tokens"));
  EXPECT_EQ(Stats({})["budget"]["per_month"]["tokens"]["spent"], 25000);
  machine.Sql("UPDATE daily_charges SET day = day - interval '40 days'");
  EXPECT_THAT(validate(), HasSubstr("Passed"));
  Govern("per_month: {tokens: 30000}");
  EXPECT_THAT(validate(), HasSubstr("per_month.tokens` is 30000 tokens, with 5000 tokens left"));
  EXPECT_THAT(models.calls(), SizeIs(2));
}

TEST_F(CostTest, ACostBudgetRefusesAModelWithNoPrice) {
  Govern("cost: 100");
  project.UseModels(models, "", "claude-unlisted");

  const Json payload = project.RunTask("touch a");

  EXPECT_THAT(payload, EndsAs("budget_exhausted"));
  EXPECT_THAT(TextMember(payload, "reason"), HasSubstr("model_info.claude-unlisted.input_cost"));
  EXPECT_THAT(models.calls(), IsEmpty());
}

TEST_F(CostTest, ACallThatWasTurnedAwayIsFreeAndOneWhoseWorkerDiedStaysCharged) {
  Govern("per_day: {tokens: 100000}");
  project.UseModels(models);
  std::atomic<int> tries = 0;
  models.Script([&](const ModelCall& call) {
    if (++tries == 1) return ModelAnswer{.text = "Overloaded", .status = 529};
    if (tries > 2) return Agreeable(call);
    kill(machine.StackProcess("snodo-worker"), SIGKILL);
    return ModelAnswer{.flaw = ModelAnswer::Flaw::kFallsSilent};
  });

  ASSERT_THAT(project.Snodo({"validate", "Anything", "--validator", "judge"}), Exits(0));

  const Json stats = Stats({});
  EXPECT_EQ(stats["total"]["calls"], 2);
  EXPECT_EQ(stats["total"]["unmeasured_calls"], 1);
  EXPECT_GT(stats["budget"]["per_day"]["tokens"]["spent"], 8120);
}

TEST_F(CostTest, ATaskIsHaltedWhenItsTimeIsUp) {
  project.Govern({.execution = "delivery: local_merge, budget: {seconds: 1}"});

  const Json payload = project.RunTask("touch a; sleep 300");

  EXPECT_THAT(payload, EndsAs("budget_exhausted"));
  EXPECT_THAT(TextMember(payload, "reason"), HasSubstr("execution.budget.seconds"));
  EXPECT_FALSE(project.Has("a"));
}

}  // namespace
}  // namespace snodo::test
