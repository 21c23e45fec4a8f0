// Deliberations, over model, coder and HTTP participants.
#include "tests/support/council.h"

#include <absl/strings/match.h>

#include <csignal>

#include "common/base/text.h"
#include "common/net/http.h"
#include "snodo/v1/council_service.grpc.pb.h"
#include "tests/support/team.h"

namespace snodo::test {
namespace {

using CouncilStub = v1::CouncilService::Stub;

Json With(const CouncilTurn& turn, const Json& changes) {
  Json reply = SoundReply(turn);
  reply.update(changes);
  return reply;
}

// Goes through all five stages.
Json Quarrelsome(const CouncilTurn& turn) {
  if (turn.stage == "synthesize") return With(turn, {{"confidence", 0.69}});
  if (turn.stage == "ratify") return With(turn, {{"accept", false}, {"reasons", {"Too slow"}}});
  return SoundReply(turn);
}

class CouncilTest : public EndToEnd {
 protected:
  CouncilTest() {
    project.Govern({.execution = "delivery: local_merge, max_recovery_depth: 2"});
    council.Seat(machine, project);
  }

  Json Run(const std::string& with, const std::string& problem = "Which queue?") {
    return project.Payload({"council", "run", problem, "--with", with});
  }
  size_t Turns(const std::string& stage) {
    return std::ranges::count(council.turns(), stage, &CouncilTurn::stage);
  }

  ScriptedCouncil council{models};
};

class CouncilSizeTest : public CouncilTest, public ::testing::WithParamInterface<std::string> {};

TEST_P(CouncilSizeTest, ReachesEachEnding) {
  const size_t count = std::ranges::count(GetParam(), ',') + 1;
  council.Script([](const CouncilTurn& turn) { return With(turn, {{"confidence", 0.7}}); });
  const Json direct = Run(GetParam());
  ASSERT_EQ(direct["status"], "consensus") << direct;
  EXPECT_EQ(direct["exit_code"], 0);
  EXPECT_EQ(direct["decision"], "Write the file, as of synthesize");
  EXPECT_EQ(direct["confidence"], 0.7);
  EXPECT_EQ(direct["usage"]["calls"], 2 * count + 1);
  EXPECT_EQ(direct["discussion_usage"]["calls"], count + 1);
  ASSERT_THAT(direct["positions"], SizeIs(count));
  for (const Json& position : direct["positions"])
    EXPECT_EQ(TextMember(position, "first_position"),
              "The first thought of " + TextMember(position, "participant"));
  for (const CouncilTurn& turn : council.turns())
    EXPECT_EQ(absl::StrContains(turn.prompt, "The first thought"), turn.stage != "plan");

  council.Script([](const CouncilTurn& turn) { return With(turn, {{"confidence", 0.69}}); });
  const Json unsure = Run(GetParam());
  EXPECT_EQ(unsure["status"], "consensus");
  EXPECT_EQ(Turns("ratify"), count - 1);
  EXPECT_THAT(unsure["dissent"], IsEmpty());

  // The synthesizer is sure, but passes over a blocker in silence.
  const Json& names = direct["participants"];
  council.Script([&](const CouncilTurn& turn) {
    if (turn.stage != "review" || turn.name != TextMember(direct["positions"][0], "participant"))
      return SoundReply(turn);
    return With(turn, {{"findings",
                        {{{"about", names[1]}, {"text", "It loses mail"}, {"blocker", true}}}}});
  });
  const Json blocked = Run(GetParam());
  EXPECT_EQ(blocked["status"], "consensus");
  EXPECT_EQ(Turns("ratify"), count - 1);
  EXPECT_EQ(blocked["dissent"][0]["text"], "It loses mail");

  council.Script(Quarrelsome);
  const Json reconciled = Run(GetParam());
  EXPECT_EQ(reconciled["status"], "reconciled");
  EXPECT_EQ(reconciled["decision"], "Write the file, as of reconcile");
  EXPECT_EQ(reconciled["confidence"], 0.9);
  EXPECT_THAT(reconciled["rejected_by"], SizeIs(count - 1));
  ASSERT_THAT(reconciled["dissent"], SizeIs(count - 1));
  EXPECT_EQ(reconciled["dissent"][0]["answer"], "Still so");
  EXPECT_THAT(project.Events("deliberation_ended"), SizeIs(4));
  EXPECT_THAT(project.Snodo({"audit", "verify"}), Exits(0));
}

INSTANTIATE_TEST_SUITE_P(Of, CouncilSizeTest,
                         ::testing::Values("ash,birch", "cedar,ash", "fir,elm,cedar,birch,ash"),
                         [](const auto& param) {
                           return absl::StrReplaceAll(param.param, {{",", "_"}});
                         });

TEST_F(CouncilTest, NonsenseAPeersVoiceAndSilenceAreNeverAgreement) {
  for (const std::string name : {"ash", "birch", "cedar"}) {
    SCOPED_TRACE(name);
    const auto fails = [&](const std::string& stage, const Json& reply) {
      council.Script([&](const CouncilTurn& turn) {
        return turn.name == name && turn.stage == stage ? reply : SoundReply(turn);
      });
      const Json failed = Run(name + ",fir");
      EXPECT_EQ(failed["status"], "failed");
      EXPECT_EQ(failed["exit_code"], 1);
      EXPECT_EQ(failed["decision"], nullptr);
      EXPECT_EQ(Turns("synthesize"), 0U);
      return TextMember(failed, "error");
    };
    EXPECT_THAT(fails("review", "I agree with everyone."),
                HasSubstr(name + " failed to review: its reply could not be used, twice"));
    EXPECT_THAT(fails("plan", {{"participant", "fir"}, {"proposal", "Mine"}}),
                HasSubstr("written as fir"));
    EXPECT_EQ(Turns("plan"), 3U);
    EXPECT_THAT(fails("plan", {{"participant", name}, {"proposal", "As Fir, I propose"}}),
                HasSubstr("written as Fir"));
    ASSERT_THAT(project.Snodo({"config", "set", "council." + name + ".timeout_seconds", "1"}),
                Exits(0));
    EXPECT_THAT(fails("plan", nullptr), HasSubstr("no reply within its 1 s"));
  }
}

TEST_F(CouncilTest, ACorrectedReplyCountsAndAFailureIsResumedWhereItStopped) {
  council.Script([](const CouncilTurn& turn) -> Json {
    if (turn.stage == "plan" && turn.name == "ash" &&
        !absl::StrContains(turn.prompt, "Reply again"))
      return With(turn, {{"participant", "birch"}});
    return turn.stage == "ratify" ? With(turn, {{"accept", "yes"}}) : Quarrelsome(turn);
  });
  const Json failed = Run("ash,birch");
  ASSERT_THAT(TextMember(failed, "error"), HasSubstr("failed to ratify"));

  council.Script(SoundReply);
  const Json resumed = project.Payload({"council", "resume", failed["id"]});

  EXPECT_EQ(resumed["status"], "consensus");
  EXPECT_THAT(council.turns(), SizeIs(1));
  const Json kept = project.Payload({"council", "show", failed["id"], "--prompts"});
  size_t exchanges = 0;
  for (const Json& statement : kept["statements"]) exchanges += statement["exchanges"].size();
  EXPECT_EQ(exchanges, 9U);
  EXPECT_THAT(project.Snodo({"council", "resume", failed["id"]}).err, HasSubstr("is decided"));
}

class CouncilCrashTest : public CouncilTest, public ::testing::WithParamInterface<std::string> {};

// In each stage one participant first replies with nonsense. The kill comes while it is asked
// again, once the others have finished.
TEST_P(CouncilCrashTest, AKillAtEachStageRepeatsNoFinishedCall) {
  absl::Mutex mutex;
  std::map<std::string, std::string> stumbler;
  std::set<std::string> killed;
  council.Script([&](const CouncilTurn& turn) -> Json {
    {
      const absl::MutexLock lock(mutex);
      if (stumbler.emplace(turn.stage, turn.name).second) return "Nonsense";
      if (stumbler[turn.stage] != turn.name || !killed.insert(turn.stage).second)
        return Quarrelsome(turn);
    }
    WaitUntil("only this step is out",
              [&] { return machine.Sql("SELECT id FROM steps").size() == 1; });
    pid_t pid = 0;
    WaitUntil("it is running", [&] { return (pid = machine.StackProcess(GetParam())) != 0; });
    kill(pid, SIGKILL);
    return GetParam() == "snodo-worker" ? Json() : Quarrelsome(turn);
  });

  const Json ended = Run("ash,birch,cedar");

  EXPECT_EQ(ended["status"], "reconciled") << ended;
  EXPECT_THAT(killed, SizeIs(5));
  for (const auto& [stage, speakers] : {std::pair("plan", 3U),
                                        {"review", 3U},
                                        {"synthesize", 1U},
                                        {"ratify", 2U},
                                        {"reconcile", 1U}})
    EXPECT_EQ(Turns(stage), speakers + 1) << stage;
  EXPECT_THAT(project.Events("deliberation_statement"), SizeIs(10));
}

INSTANTIATE_TEST_SUITE_P(Of, CouncilCrashTest,
                         ::testing::Values("snodo-worker", "snodo-controller"),
                         [](const auto& param) { return param.param.substr(6); });

TEST_F(CouncilTest, AChangeIsReviewedMendedAndLandsOnlyWithAPersonsApproval) {
  // Whichever of `ash` and `cedar` implements it gets it wrong until it is told why.
  council.Script(
      [](const CouncilTurn& turn) {
        const bool breaks = turn.name == "birch" && turn.stage == "adversary_review" &&
                            absl::StrContains(turn.prompt, "+careless");
        return breaks ? With(turn, {{"severity", "blocker"},
                                    {"justification", "An empty input breaks it"}})
                      : SoundReply(turn);
      },
      [](const ModelCall& call) {
        const std::string content =
            absl::StrContains(call.text, "blocker from council:adversary:birch") ? "careful\n"
                                                                                 : "careless\n";
        if (call.role == ModelCall::Role::kOther) return ModelAnswer{.text = content};
        return CoderDoes({WriteFileAnswer("change", content)})(call);
      });
  std::set<std::string> implementers;
  for (const std::string problem : {"Mend the queue", "Mend the cache"}) {
    project.Git({"rm", "--quiet", "--ignore-unmatch", "change"});
    project.Commit({});
    const std::string before = project.Head();

    const Json passed =
        project.Payload({"council", "run", problem, "--with", "ash,birch,cedar", "--implement"});

    ASSERT_THAT(passed, EndsAs("escalated"));
    EXPECT_THAT(TextMember(passed, "progress"),
                AllOf(HasSubstr("blocker council:adversary:birch"), HasSubstr("Fix attempt 1"),
                      HasSubstr("needs a person's approval")));
    const std::string task = passed["task_id"];
    for (const Words& way_round :
         {Words{"task", "land", task}, {"task", "pull", task}, {"run", "--retry", task}}) {
      EXPECT_NE(project.Snodo(way_round).code, 0);
      EXPECT_EQ(project.Head(), before);
    }
    ASSERT_THAT(project.Payload({"authorize", task, "--yes"}), EndsAs("landed"));
    EXPECT_EQ(project.Read("change"), "careful\n");
    const Json link = project.Events("decision_implemented").back();
    implementers.insert(TextMember(link, "implementer"));
    EXPECT_EQ(TextMember(project.Payload({"council", "show", link["deliberation_id"]}), "task_id"),
              task);
    EXPECT_EQ(
        TextMember(project.Payload({"council", "implement", link["deliberation_id"]}), "task_id"),
        task);
    EXPECT_THAT(project.Snodo({"why", "HEAD"}).out,
                AllOf(HasSubstr("council:peer:birch"), HasSubstr("council:adversary:birch")));
  }
  EXPECT_THAT(implementers, ElementsAre("ash", "cedar"));
  for (const CouncilTurn& turn : council.turns())
    EXPECT_THAT(turn.prompt, Not(HasSubstr("I found a change")));
  EXPECT_THAT(project.Events("task_merged"), SizeIs(2));
}

TEST_F(CouncilTest, ReviewersDoNotOutvoteTheProtocolAndAnErrorIsNoPass) {
  project.Govern({.validators = {"{validator_id: lint, validator_type: command, evaluation_phase: "
                                 "post_execute, tooling: {command: 'false', on_failure: warn}}"},
                  .more = "disagreement_policy: any\n"});
  council.Script(SoundReply, CoderDoes({WriteFileAnswer("change", "x")}));
  const Words run = {"council", "run", "Mend it", "--with", "ash,birch", "--implement"};
  const Json warned = project.Payload(run);
  ASSERT_THAT(warned, EndsAs("escalated"));
  EXPECT_THAT(TextMember(warned, "reason"), HasSubstr("lint"));
  EXPECT_THAT(project.Payload({"authorize", warned["task_id"], "--yes"}), EndsAs("escalated"));

  council.Script(
      [](const CouncilTurn& turn) {
        return turn.stage == "peer_review" ? Json("Fine by me") : SoundReply(turn);
      },
      CoderDoes({WriteFileAnswer("change", "y")}));
  EXPECT_THAT(project.Payload(run), EndsAs("validator_error"));
  EXPECT_FALSE(project.Has("change"));
}

TEST_F(CouncilTest, AdviceIsAttachedToAPendingDecisionAndDecidesNothing) {
  project.Govern(
      {.validators = {
           "{validator_id: lint, validator_type: command, evaluation_phase: post_execute, tooling: "
           "{command: 'echo Too terse; false', on_failure: warn}}"}});
  const Json escalated = project.RunTask("echo a-new-line > file");
  ASSERT_THAT(escalated, EndsAs("escalated"));
  const std::string task = escalated["task_id"];
  council.Script([](const CouncilTurn& turn) {
    return With(turn, {{"decision", "Proceed: it is harmless"}});
  });

  const Ran asked = project.Snodo({"authorize", task, "--ask-council", "--with", "ash,birch"});

  EXPECT_THAT(asked.out, AllOf(HasSubstr("The council advises (consensus"),
                               HasSubstr("it is harmless"), HasSubstr("Left undecided")));
  EXPECT_THAT(council.turns()[0].prompt, AllOf(HasSubstr("Too terse"), HasSubstr("+a-new-line")));
  EXPECT_FALSE(project.Has("file"));
  const Json advice = project.Payload({"authorize"})["pending"][0]["advice"];
  EXPECT_EQ(advice["decision"], "Proceed: it is harmless");
  EXPECT_THAT(project.Snodo({"council", "implement", advice["deliberation_id"]}).err,
              HasSubstr("is advice on a task"));
  EXPECT_THAT(project.Payload({"authorize", task, "--yes"}), EndsAs("landed"));
}

TEST_F(CouncilTest, WithNoneConfiguredTwoSitOnTheDefaultModelAndMayReadTheCode) {
  project.Commit({{"notes", "The queue is full\n"}});
  project.UseModels(models);
  models.Script([](const ModelCall& call) {
    std::string stage;
    std::string name;
    RE2::PartialMatch(call.system, R"((?s)You are (\w+),.*# Stage: (\w+))", &name, &stage);
    if (stage == "plan" && call.turn == 0) return UseTool("read_file", {{"path", "notes"}});
    return ModelAnswer{
        .text = DumpJson(
            With({name, stage}, {{"proposal", "\x1b[2J" + MadeUpCloudKey() + call.last_results}}))};
  });

  const Ran ran =
      project.Snodo({"council", "run", "-", "--initiator", "Beta"}, "\xEF\xBB\xBFWhich queue?\r\n");

  ASSERT_THAT(ran, Exits(0));
  EXPECT_THAT(
      ran.out,
      AllOf(HasSubstr("[plan] alpha"), HasSubstr("The queue is full"), HasSubstr("First positions"),
            HasSubstr("Decision (consensus; confidence 0.90)"), Not(HasSubstr("\x1b"))));
  const Json listed = project.Payload({"council", "list"})["deliberations"][0];
  EXPECT_EQ(listed["problem"], "Which queue?");
  EXPECT_EQ(listed["initiator"], "beta");
  EXPECT_THAT(project.Snodo({"council", "show", listed["id"], "--prompts"}).out,
              AllOf(HasSubstr("# Stage: review"), Not(HasSubstr(MadeUpCloudKey()))));
}

TEST_F(CouncilTest, RefusesBadRequestsBeforeAnyCall) {
  for (const auto& [arguments, message] : std::vector<std::pair<Words, std::string>>{
           {{"Why?", "--with", "ash"}, "from 2 to 7"},
           {{"Why?", "--with", "ash,ASH"}, "named twice"},
           {{"Why?", "--with", "ash,http://127.0.0.1:1/"}, "there is no participant"},
           {{"Why?", "--with", "ash,fir", "--initiator", "elm"}, "must be one of the participants"},
           {{"Why?", "--with", "birch,elm", "--implement"}, "no participant can write code"},
           {{" \n"}, "say what the council is to decide"}}) {
    Words words = {"council", "run"};
    words.insert(words.end(), arguments.begin(), arguments.end());
    EXPECT_THAT(project.Snodo(words).err, HasSubstr(message));
  }
  EXPECT_THAT(council.turns(), IsEmpty());
  EXPECT_THAT(project.Payload({"council", "list"})["deliberations"], IsEmpty());
}

TEST_F(CouncilTest, BudgetsOfTokensAndTimeApplyAndItCanBeCancelled) {
  project.Govern({.execution = "budget: {tokens: 5000}"});
  EXPECT_THAT(TextMember(Run("ash,fir"), "error"), HasSubstr("`execution.budget.tokens` is 5000"));
  EXPECT_THAT(council.turns(), IsEmpty());

  council.Script([](const CouncilTurn&) { return Json(); });
  project.Govern({.execution = "budget: {seconds: 1}"});
  EXPECT_THAT(TextMember(Run("ash,birch"), "error"), HasSubstr("execution.budget.seconds"));

  project.Govern({});
  Running run = project.StartSnodo({"council", "run", "Slow?", "--with", "ash,birch"});
  std::string id;
  WaitUntil("it has begun", [&] { return RE2::PartialMatch(run.output(), R"((del_\w+):)", &id); });
  EXPECT_THAT(project.Snodo({"council", "cancel", id}), Exits(0));
  EXPECT_EQ(run.process.Wait(), 1);
  EXPECT_THAT(
      machine.Sql(
          "SELECT id FROM steps UNION SELECT id FROM deliberations WHERE credentials IS NOT NULL"),
      IsEmpty());
}

TEST_F(CouncilTest, PostRunNeedsItsTokenAndAnswersWithTheResult) {
  Running server = project.StartSnodo({"council", "serve", "--port", "0"});
  std::string url;
  std::string authorization;
  WaitUntil("it listens", [&] {
    return RE2::PartialMatch(server.output(), R"(POST (\S+)\n(.*)\n)", &url, &authorization);
  });
  const auto post = [&](const std::string& header, const Json& body) {
    return Must(HttpFetch(
        {url, {header, "Content-Type: application/json"}, DumpJson(body), absl::Minutes(2)},
        Cancellation()));
  };
  const Json asked = {
      {"problem", "Which queue?"}, {"initiator", "Birch"}, {"with", {"ash", "birch"}}};

  EXPECT_EQ(post("Authorization: Bearer another", asked).status, 401);
  EXPECT_EQ(post(authorization, {{"problem", "Why?"}, {"url", "http://127.0.0.1:1/"}}).status, 400);
  EXPECT_THAT(council.turns(), IsEmpty());
  const HttpResponse response = post(authorization, asked);

  ASSERT_EQ(response.status, 200) << response.body;
  const Json result = Must(ParseJson(response.body));
  EXPECT_EQ(result["status"], "consensus");
  EXPECT_EQ(result["confidence"], 0.9);
  EXPECT_EQ(result["initiator"], "birch");
  council.Script([](const CouncilTurn&) { return Json("Nonsense"); });
  EXPECT_EQ(post(authorization, asked).status, 502);
}

TEST(CouncilTeamTest, AServerUsesItsOwnParticipantsAndTheSubmitterMayApprove) {
  ModelServer models;
  ScriptedCouncil council(models);
  council.Script(SoundReply, CoderDoes({WriteFileAnswer("change", "x")}));
  Team team;
  team.AddWorker();
  team.AddWorker();
  team.UseModels(models);
  team.admin().Govern({.execution = "delivery: merge_queue"});
  team.Share();
  const Teammate& ana = team.Add("ana");
  const Client client = team.Connect(ana.token);
  v1::StartDeliberationRequest request;
  request.set_request_id("once");
  request.set_project_id(team.project_id());
  request.set_problem("Which queue?");
  for (const char* name : {"alpha", "beta"}) {
    v1::Participant& own = *request.mutable_settings()->add_participants();
    own.set_name(name);
    own.set_url(council.endpoint_url());
    own.set_timeout_seconds(60);
  }

  const v1::Deliberation started =
      Must(client.Call(&CouncilStub::StartDeliberation, request)).deliberation();

  EXPECT_EQ(started.seats(0).adapter(), v1::ADAPTER_MODEL);
  EXPECT_FALSE(started.has_settings());
  EXPECT_EQ(Must(client.Call(&CouncilStub::StartDeliberation, request)).deliberation().id(),
            started.id());
  v1::WatchDeliberationRequest watch;
  watch.set_project_id(team.project_id());
  watch.set_deliberation_id(started.id());
  v1::Deliberation ended;
  Must(client.Read(&CouncilStub::WatchDeliberation, watch,
                   [&](const v1::WatchDeliberationResponse& news) {
                     if (news.has_deliberation()) ended = news.deliberation();
                     return absl::OkStatus();
                   }));
  EXPECT_EQ(ended.status(), v1::DELIBERATION_STATUS_CONSENSUS);
  EXPECT_THAT(council.turns(), SizeIs(5));
  EXPECT_THAT(ana.project->Payload({"council", "list"})["deliberations"], SizeIs(1));

  const UserProject& ben = *team.Add("ben").project;
  for (const char* verb : {"implement", "resume", "cancel"})
    EXPECT_THAT(ben.Snodo({"council", verb, started.id()}).err, HasSubstr("that is for ana"));
  const Json passed = ana.project->Payload({"council", "implement", started.id()});
  ASSERT_THAT(passed, EndsAs("escalated"));
  const UserProject& agent = *team.Add("bot", {}, {"agent", "--sponsor", "ben"}).project;
  EXPECT_THAT(agent.Snodo({"authorize", passed["task_id"], "--yes"}).err,
              HasSubstr("only for people"));
  EXPECT_THAT(ana.project->Payload({"authorize", passed["task_id"], "--yes"}), EndsAs("landed"));
  EXPECT_THAT(team.git.Git({"ls-tree", "main", "change"}), HasSubstr("blob"));
}

}  // namespace
}  // namespace snodo::test
