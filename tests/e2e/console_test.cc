// The web console's server: who gets in, and what its own service answers.
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "common/base/text.h"
#include "snodo/v1/console_service.grpc.pb.h"
#include "tests/support/oidc_provider.h"
#include "tests/support/visitor.h"

namespace snodo::test {
namespace {

using ConsoleStub = v1::ConsoleService::Stub;

std::string Find(const std::string& text, const RE2& pattern) {
  std::string found;
  RE2::PartialMatch(text, pattern, &found);
  return found;
}

class ConsoleTest : public EndToEnd {
 protected:
  std::string ProjectId() const { return machine.Sql("SELECT id FROM projects").at(0); }

  std::vector<std::string> Search(v1::SearchEventsRequest request) const {
    std::vector<std::string> lines;
    request.set_project_id(ProjectId());
    Must(machine.Connect().ForEachPage(&ConsoleStub::SearchEvents, request, [&](const auto& page) {
      lines.insert(lines.begin(), page.lines().rbegin(), page.lines().rend());
      return true;
    }));
    return lines;
  }
};

TEST_F(ConsoleTest, ACallNeedsBothHalvesOfASessionAndTheConsolesOwnOrigin) {
  const Json link = MakeLink(machine);
  Visitor visitor(link["console_url"]);
  EXPECT_EQ(visitor.Call("WhoAmI").status, 401);
  EXPECT_EQ(visitor.With("Origin", "http://example.test").Redeem(link).status, 403);

  EXPECT_THAT(visitor.Redeem(link).headers["set-cookie"], HasSubstr("HttpOnly; SameSite=Strict"));

  EXPECT_EQ(visitor.Call("WhoAmI").status, 200);
  EXPECT_EQ(Visitor(visitor).Redeem(link).status, 401);
  EXPECT_EQ(visitor.With("Cookie", "").Call("WhoAmI").status, 401);
  EXPECT_EQ(visitor.With("X-Snodo-Key", "").Call("WhoAmI").status, 401);
  for (const char* origin : {"", "null", "http://127.0.0.1:1"})
    EXPECT_EQ(visitor.With("Origin", origin).Call("WhoAmI").status, 403) << origin;
  EXPECT_EQ(visitor.With("Host", "example.test")
                .With("Origin", "http://example.test")
                .Call("WhoAmI")
                .status,
            403);
  EXPECT_EQ(visitor.Send("GET", "/api/WhoAmI").status, 404);
  EXPECT_EQ(visitor.Call("SubmitTask").status, 404);
  EXPECT_EQ(visitor.Send("POST", "/api/GetTask", "{").status, 400);
  EXPECT_THAT(visitor.Call("DecideTask", {{"settings", Json::object()}}).body,
              HasSubstr("may not send"));
  EXPECT_THAT(visitor.Send("GET", "/").headers["content-security-policy"],
              AllOf(StartsWith("default-src 'none'"), Not(HasSubstr("unsafe"))));
  const Json late = MakeLink(machine);
  machine.Sql("UPDATE console_sessions SET expire_time = now() WHERE is_link");
  EXPECT_EQ(Visitor(visitor).Redeem(late).status, 401);
  EXPECT_EQ(visitor.Send("POST", "/session/end", "{}").status, 200);
  EXPECT_EQ(visitor.Call("WhoAmI").status, 401);
}

TEST_F(ConsoleTest, ALaptopListensOnceAskedAndKeepsItsPortButNoSessionOverARestart) {
  const Path url_file = machine.snodo_home() / "stack/console.url";
  machine.StartStack();
  EXPECT_FALSE(Exists(url_file));
  const Json link = MakeLink(machine);
  Visitor visitor(link["console_url"]);
  ASSERT_EQ(visitor.Redeem(link).status, 200);

  project.Snodo({"down"});
  machine.StartStack();

  EXPECT_EQ(TextMember(MakeLink(machine), "console_url"), visitor.server);
  EXPECT_EQ(Contents(url_file), visitor.server + "\n");
  EXPECT_EQ(visitor.Call("WhoAmI").status, 401);

  project.Snodo({"down"});
  const HttpServer other([](const ServedRequest&) { return ServedResponse(); });
  Must(WriteFile(url_file, other.url()));
  const std::string moved = MakeLink(machine)["console_url"];
  EXPECT_NE(moved, other.url());
  EXPECT_EQ(Contents(url_file), moved + "\n");
}

TEST_F(ConsoleTest, AnApprovalThatTheCliCannotMakeSaysWhyAndChangesNothing) {
  project.UseModels(models);
  project.Govern({.validators = {"{validator_id: doubter, validator_type: llm, criteria: [c]}"}});
  models.Script([](const ModelCall& call) {
    return call.validator == "doubter" ? Verdict(call, "warn") : Agreeable(call);
  });
  const std::string id = project.RunTask("touch x")["task_id"];
  const Json link = MakeLink(machine);
  Visitor visitor(link["console_url"]);
  visitor.Redeem(link);
  const Json task = Must(ParseJson(visitor.Call("GetTask", {{"id", id}}).body))["task"];
  EXPECT_FALSE(task.contains("settings"));
  const auto approve = [&](const Json& etag) {
    return visitor
        .Call("RelayApproval", {{"requestId", "r"}, {"taskId", id}, {"decisionEtag", etag}})
        .body;
  };

  EXPECT_THAT(approve(task["decisionEtag"]), HasSubstr("leave it running"));
  const Running cli = project.StartSnodo({"dashboard", "--web"});
  WaitUntil("it attends", [&] { return absl::StrContains(cli.output(), "sign-in"); });
  EXPECT_THAT(approve("99"), HasSubstr("stale"));
  Must(RemoveTree(machine.snodo_home() / "config.yml"));
  EXPECT_THAT(approve(task["decisionEtag"]), HasSubstr("snodo config add"));

  EXPECT_THAT(project.Events("decision_record_issued"), IsEmpty());
}

TEST_F(ConsoleTest, ASearchFindsJustWhatTheLogHoldsInPagesOfAnySize) {
  project.Govern({});
  Words ids = {""};
  for (const char* spec : {"touch a # Café", "touch b # \"task_ref\": \"task_1\"", "false"}) {
    ids.push_back(project.RunTask(spec)["task_id"]);
    // So that the index is made in several stretches.
    v1::SearchEventsRequest request;
    request.set_task_id(ids.back());
    Search(request);
  }
  project.Snodo({"run", "--retry", ids.back()});
  ids.emplace_back("task_1");
  const Words log = absl::StrSplit(project.Snodo({"audit", "export"}).out, '\n', absl::SkipEmpty());
  Dice dice;

  for (int round = 0; round < 60; ++round) {
    const auto words = dice.Pick<Words>({{}, {}, {"café"}, {"TOUCH", "main"}, {"pass"}});
    v1::SearchEventsRequest request;
    request.set_task_id(dice.OneIn(2) ? "" : dice.Pick(ids));
    request.set_event_type(dice.Pick<std::string>({"", "", "validate", "task"}));
    request.set_text(absl::StrJoin(words, "  "));
    request.set_page_size(1 + dice.Below(12));
    Words expected;
    std::ranges::copy_if(log, std::back_inserter(expected), [&](const std::string& line) {
      const Json event = Must(ParseJson(line));
      return std::ranges::contains(Words{"", TextMember(event["data"], "task_ref")},
                                   request.task_id()) &&
             std::ranges::contains(Words{"", TextMember(event, "event_type")},
                                   request.event_type()) &&
             std::ranges::all_of(words, [&](const std::string& word) {
               return absl::StrContainsIgnoreCase(event.dump(), word);
             });
    });
    ASSERT_EQ(Search(request), expected) << request.ShortDebugString();
  }
}

TEST_F(ConsoleTest, TrendsCountEachJobAndCallOnce) {
  project.UseModels(models, "", "claude-sonnet-4-5");
  project.Govern({.validators = {"{validator_id: judge, validator_type: llm, criteria: [c]}"}});
  project.RunTask("touch a");
  machine.Sql("UPDATE model_calls SET create_time = create_time - interval '120 hours'");
  project.RunTask("touch b", {"--mock"});
  const std::string failed = project.RunTask("false")["task_id"];
  v1::GetTrendsRequest request;
  request.set_project_id(ProjectId());
  request.set_days(7);
  Must(machine.Connect().Call(&ConsoleStub::GetTrends, request));
  project.Snodo({"run", "--retry", failed});

  const v1::GetTrendsResponse trends =
      Must(machine.Connect().Call(&ConsoleStub::GetTrends, request));

  std::map<std::string, int> outcomes;
  Words calls;
  for (const v1::TrendDay& day : trends.days()) {
    for (const auto& [outcome, jobs] : day.outcomes()) outcomes[outcome] += jobs;
    for (const v1::Usage& usage : day.usage()) {
      if (usage.role() == "validator")
        calls.push_back(absl::StrFormat("%s %d %.7f", day.date(), usage.calls(), usage.cost()));
    }
  }
  EXPECT_THAT(trends.days(), SizeIs(7));
  EXPECT_GT(trends.median_seconds(), 0);
  EXPECT_EQ(outcomes, (std::map<std::string, int>{{"landed", 1}, {"environment_error", 2}}));
  EXPECT_THAT(calls, AllOf(SizeIs(2), ::testing::ElementsAreArray(machine.Sql(R"(
      SELECT concat_ws(' ', create_time::date, count(*), round(sum(cost)::numeric, 7)) FROM model_calls
      WHERE role = 'validator' GROUP BY create_time::date ORDER BY 1)"))));
}

TEST_F(ConsoleTest, VerifyingNamesAnOldEventThatWasAltered) {
  project.Govern({});
  project.RunTask("touch a");
  v1::VerifyAuditLogRequest request;
  request.set_project_id(ProjectId());
  const auto verify = [&] {
    return machine.Connect().Read(&ConsoleStub::VerifyAuditLog, request,
                                  [](const auto&) { return absl::OkStatus(); });
  };
  EXPECT_THAT(verify(), IsOk());

  machine.Sql(R"(UPDATE audit_events SET line = replace(line, '"op"', '"po"') WHERE sequence = 3)");

  EXPECT_THAT(verify(), StatusIs(StatusCode::kDataLoss, HasSubstr("at event 3 ")));
}

class TeamConsoleTest : public ::testing::Test {
 protected:
  // Each controller is started again, with a console.
  TeamConsoleTest() {
    for (size_t i = 0; i < team.controllers.size(); ++i) {
      const std::string address = absl::StrCat("127.0.0.1:", FreePort());
      Node& controller = team.controllers[i];
      controller.Kill();
      controller.argv.insert(controller.argv.end(),
                             {i == 0 ? "--console_listen" : "--http_listen", address});
      controller.Start();
      team.AwaitController(i);
      consoles.push_back("https://" + address);
    }
    team.admin().Govern({.execution = "delivery: merge_queue"});
    team.Share();
  }

  Visitor Visit(size_t controller) const {
    return Visitor(consoles[controller], team.keys() / "tls.crt");
  }

  Team team{2};
  Words consoles;
};

TEST_F(TeamConsoleTest, ALinksSessionIsItsMakersOnEveryReplicaAndEndsWithTheirToken) {
  const Teammate& val = team.Add("val", {"--access", "viewer"});
  team.Admin({"project", "add", "--project", "another", "--remote", "/nowhere"});
  const auto link = [&] { return val.project->Payload({"dashboard", "--web"}); };
  EXPECT_EQ(TextMember(link(), "console_url"), consoles[0]);
  team.Admin({"config", "set", "console.url", "https://Console.test:443/"});
  ASSERT_EQ(TextMember(link(), "console_url"), "https://console.test");
  const auto sign_in = [&] {
    Visitor visitor = Visit(0).With("Origin", "https://console.test");
    EXPECT_THAT(visitor.Redeem(link()).headers["set-cookie"],
                AllOf(StartsWith("__Host-"), HasSubstr("; Secure")));
    visitor.server = consoles[1];
    return visitor;
  };
  EXPECT_EQ(sign_in().Send("POST", "/session/end", "{}").status, 200);

  const Visitor visitor = sign_in();

  EXPECT_THAT(visitor.Call("ListConsoleProjects").body,
              AllOf(HasSubstr("\"mayDecide\":false"), Not(HasSubstr("another"))));
  EXPECT_EQ(visitor.Call("ListTasks", {{"projectId", team.project_id()}}).status, 200);
  EXPECT_EQ(visitor.Call("ListTasks", {{"projectId", "another"}}).status, 403);
  EXPECT_EQ(Visit(0).Send("GET", "/metrics").status, 404);
  EXPECT_EQ(Visit(1).Send("GET", "/metrics").status, 200);
  EXPECT_THAT(team.Connect(CodeOf(link())).Call(&LoginStub::WhoAmI, {}),
              StatusIs(StatusCode::kUnauthenticated));
  val.project->Snodo({"logout"});
  EXPECT_EQ(visitor.Call("WhoAmI").status, 401);
}

TEST_F(TeamConsoleTest, ASignInAtTheProviderNeedsItsOwnStateCodeAndNonce) {
  FakeProvider provider;
  provider.Serve(team, consoles[0] + "/");
  team.Admin({"person", "add", "ana", "--email", "ana@example.com"});
  const auto begin = [&]() -> Json {
    const Json started = Must(ParseJson(Visit(0).Send("POST", "/session/start", "{}").body));
    const std::string back =
        Visitor(started["url"], team.controllers[0].host.machine.root() / "authorities.pem")
            .Send("GET", "")
            .headers["location"];
    return {{"handle", started["handle"]},
            {"state", Find(back, "state=(\\w+)")},
            {"code", "c+" + Find(back, "code=c%2B(\\w+)")}};
  };
  const auto finish = [&](Json callback, const Json& changes = Json::object()) {
    callback.update(changes);
    return Visit(1).SignIn("finish", callback).body;
  };

  EXPECT_THAT(finish(begin(), {{"state", begin()["state"]}}), HasSubstr("not begun in this tab"));
  EXPECT_THAT(finish(begin(), {{"handle", ""}, {"state", ""}}), HasSubstr("not begun in this tab"));
  EXPECT_THAT(finish(begin(), {{"code", begin()["code"]}}), HasSubstr("invalid_grant"));
  EXPECT_THAT(finish(begin(), {{"error", "access_denied"}}), HasSubstr("access_denied"));
  provider.WillVouch({{"nonce", "another"}});
  EXPECT_THAT(finish(begin()), HasSubstr("for another sign-in"));
  provider.WillVouch(Json::object());
  const Json callback = begin();
  EXPECT_THAT(finish(callback), HasSubstr("\"key\""));
  EXPECT_THAT(finish(callback), HasSubstr("invalid_grant"));
  EXPECT_THAT(team.Admin({"token", "list", "ana"})["tokens"], SizeIs(1));
}

}  // namespace
}  // namespace snodo::test
