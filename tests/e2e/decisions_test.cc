// What people decide: escalations, models, modes and the hand-off to a reviewer.
#include "common/base/digest.h"
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

using Role = ModelCall::Role;

class DecisionTest : public EndToEnd {
 protected:
  // `doubter` warns in the given phase.
  Json Escalate(const std::string& phase, const std::string& spec = "echo x >> file") {
    project.UseModels(models);
    if (!project.Has(".snodo")) {
      project.Govern(
          {.validators = {"{validator_id: doubter, validator_type: llm, evaluation_phase: " +
                          phase + ", criteria: [c]}"}});
    }
    models.Script([](const ModelCall& call) {
      return call.validator == "doubter" && call.model != "claude-wiser"
                 ? Verdict(call, "warn", "a doubt")
                 : Agreeable(call);
    });
    return project.RunTask(spec);
  }

  absl::Status Propose(const std::string& task_id, const v1::PendingDecision& proposal) {
    v1::ProposeDecisionRequest request;
    request.set_request_id(RandomHex(8));
    request.set_task_id(task_id);
    *request.mutable_proposal() = proposal;
    return machine.Connect().Call(&TaskStub::ProposeDecision, request).status();
  }
};

TEST_F(DecisionTest, AnAuthorisedProposalGoesOnWithoutAskingTheJudgeAgain) {
  const Json payload = Escalate("pre_execute");
  ASSERT_THAT(payload, EndsAs("escalated"));
  const std::string id = payload["task_id"];
  EXPECT_EQ(payload["adjudicable"], true);
  EXPECT_THAT(project.Events("token_issued"), IsEmpty());
  EXPECT_THAT(project.Snodo({"authorize"}).out,
              AllOf(HasSubstr(id), HasSubstr("adjudicate"), HasSubstr("a doubt")));

  EXPECT_THAT(project.Snodo({"authorize", id}, "\n"), Exits(1));
  EXPECT_FALSE(project.Has("file"));
  EXPECT_THAT(project.Snodo({"authorize", id, "--reason", "It is fine"}, "Y\r\n"), Exits(0));

  EXPECT_TRUE(project.Has("file"));
  EXPECT_THAT(models.calls_to("doubter"), SizeIs(1));
  const Json record = project.Events("decision_record_issued").at(0);
  EXPECT_EQ(record["decision"], "proceed");
  EXPECT_EQ(record["justification"], "It is fine");
  EXPECT_THAT(project.Payload({"authorize"})["pending"], IsEmpty());
}

TEST_F(DecisionTest, TheApproverSeesTheFindingsAndTheDiffAndMayReject) {
  const std::string id = Escalate("post_execute")["task_id"];

  const Ran ran = project.Snodo({"authorize", id}, "r\n");

  EXPECT_THAT(ran.out, AllOf(HasSubstr("warn doubter: a doubt"),
                             HasSubstr("+++ b/file\n@@ -0,0 +1 @@\n+x\n"), HasSubstr("Rejected")));
  EXPECT_THAT(project.Snodo({"authorize", id, "--yes"}), Exits(1));
  EXPECT_FALSE(project.Has("file"));
}

TEST_F(DecisionTest, RejectAllRejectsEveryTask) {
  Escalate("post_execute", "touch a");
  Escalate("post_execute", "touch b");

  EXPECT_THAT(project.Payload({"authorize", "--reject-all"})["rejected"], SizeIs(2));

  EXPECT_THAT(project.Payload({"authorize"})["pending"], IsEmpty());
  EXPECT_THAT(project.Events("decision_record_issued"), SizeIs(2));
}

TEST_F(DecisionTest, G9TheApprovalOfAnEarlierCommitIsStale) {
  const Json first = Escalate("post_execute");
  const Client client = machine.Connect();
  v1::GetTaskRequest get;
  get.set_id(TextMember(first, "task_id"));
  v1::DecideTaskRequest approval;
  approval.set_request_id("approval");
  approval.set_task_id(get.id());
  approval.set_ruling(v1::RULING_PROCEED);
  approval.set_decision_etag(Must(client.Call(&TaskStub::GetTask, get)).task().decision_etag());
  const Json second = project.Payload({"run", "--retry", get.id()});
  ASSERT_THAT(second, EndsAs("escalated"));
  ASSERT_NE(second["commit"], first["commit"]);

  EXPECT_THAT(client.Call(&TaskStub::DecideTask, approval).status(),
              StatusIs(StatusCode::kAborted, HasSubstr("stale")));
  EXPECT_THAT(project.Snodo({"authorize", get.id(), "-y", "--commit", first["commit"]}).err,
              HasSubstr("stale"));

  EXPECT_THAT(project.Payload({"authorize", get.id(), "-y", "--commit", second["commit"]}),
              EndsAs("landed"));
  EXPECT_EQ(project.Head(), TextMember(second, "commit"));
}

TEST_F(DecisionTest, AProposedModelTakesEffectOnlyOnceAPersonSignsIt) {
  const std::string id = Escalate("post_execute")["task_id"];
  v1::PendingDecision advice;
  advice.set_validator_id("doubter");
  advice.set_proposed_ruling(v1::RULING_HALT);
  advice.set_proposal_reason("the doubt is fair");
  ASSERT_THAT(Propose(id, advice), IsOk());
  EXPECT_THAT(project.Snodo({"authorize", id, "--reject-all"}).out,
              HasSubstr("An agent proposes halt: the doubt is fair"));
  EXPECT_THAT(Propose(id, advice), StatusIs(StatusCode::kFailedPrecondition));

  v1::PendingDecision model;
  model.set_scope("validator:doubter");
  model.set_proposed_model("claude-wiser");
  ASSERT_THAT(Propose(id, model), IsOk());
  EXPECT_EQ(project.Payload({"authorize"})["pending"][0]["decisions"][0]["type"], "set_model");
  EXPECT_THAT(project.Snodo({"authorize", id, "--yes"}), Exits(0));

  EXPECT_THAT(project.Payload({"run", "--retry", id, "--model", "claude-other"}), EndsAs("landed"));
  EXPECT_EQ(models.calls_to("doubter").back().model, "claude-wiser");
}

class HandoffTest : public EndToEnd, public ::testing::WithParamInterface<const char*> {
 protected:
  HandoffTest() {
    project.Init(GetParam(), {}, "true");
    project.UseModels(models);
    models.Script(CoderDoes({WriteFileAnswer("docs/note.md", "New\n")}));
  }
};

TEST_P(HandoffTest, AProducersWorkWaitsOnItsBranchUntilAReviewerLandsIt) {
  const std::string base = project.Head();
  const Json done = project.RunTask("Write a note");
  ASSERT_THAT(done, EndsAs("completed"));
  EXPECT_EQ(project.Head(), base);
  EXPECT_EQ(project.Git({"show", TextMember(done, "branch") + ":docs/note.md"}), "New");
  EXPECT_THAT(project.Snodo({"task", "land", done["task_id"]}).err,
              HasSubstr("does not hold `merge`"));
  ASSERT_THAT(project.Snodo({"mode", "change", "reviewer"}), Exits(0));
  project.Commit({{"meanwhile", ""}});

  EXPECT_THAT(project.Payload({"task", "land", done["task_id"]}), EndsAs("landed"));

  EXPECT_TRUE(project.Has("docs/note.md") && project.Has("meanwhile"));
  EXPECT_THAT(models.calls_to("security").back().text, HasSubstr("+New"));
  EXPECT_EQ(project.Git({"for-each-ref", "refs/heads/task"}), "");
}

TEST_P(HandoffTest, TheReviewersValidatorsCanBlockTheLanding) {
  const Json done = project.RunTask("Write a note");
  models.Script([](const ModelCall& call) {
    return Verdict(call, call.validator == "security" ? "blocker" : "pass");
  });

  EXPECT_THAT(project.Payload(
                  {"task", "land", done["task_id"], "--mode", "reviewer", "--model", "gpt-6-luna"}),
              EndsAs("blocked"));

  EXPECT_FALSE(project.Has("docs/note.md"));
  EXPECT_EQ(models.calls_to("security").back().model, "gpt-6-luna");
}

TEST_P(HandoffTest, G13AReviewerCannotRunATask) {
  ASSERT_THAT(project.Snodo({"mode", "change", "reviewer"}), Exits(0));

  const Ran ran = project.Snodo({"run", "Write a note"});

  EXPECT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.err, HasSubstr("`reviewer` holds neither `edit` nor `dispatch`"));
  EXPECT_THAT(models.calls(Role::kCoder), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Templates, HandoffTest, ::testing::Values("team", "2+n"));

using ModeTest = EndToEnd;

TEST_F(ModeTest, G13ARunUsesItsModesValidatorsAndCoder) {
  std::string yaml = ScriptProtocol().Yaml();
  yaml.insert(yaml.find("validators:\n"),
              "  - {mode_id: reviewer, name: R, tools: [edit], validators: [admit], coder: "
              "command, coder_config: {command: touch reviewed}}\n");
  project.Commit({{".snodo/protocol.yml", yaml}, {"check.sh", "false\n"}});
  EXPECT_THAT(project.Snodo({"mode", "change", "boss"}).err,
              HasSubstr("the modes are work, reviewer"));
  ASSERT_THAT(project.Snodo({"mode", "change", "reviewer"}), Exits(0));

  const Json payload = project.RunTask("touch worked");

  EXPECT_THAT(payload, EndsAs("landed"));
  EXPECT_EQ(payload["tested"], false);
  EXPECT_TRUE(project.Has("reviewed") && !project.Has("worked"));
  EXPECT_EQ(project.Payload({"mode", "show"})["mode"], "reviewer");
  EXPECT_EQ(project.Events("mode_change").at(0)["to_mode"], "reviewer");
  EXPECT_THAT(project.Events("post_validate_bypassed"), SizeIs(1));
  EXPECT_THAT(project.RunTask("touch worked", {"--mode", "work"}), EndsAs("blocked"));
}

}  // namespace
}  // namespace snodo::test
