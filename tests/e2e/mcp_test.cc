// `snodo serve`: its transports and eras, and the validate, dispatch, follow loop.
#include <absl/synchronization/notification.h>

#include "common/base/digest.h"
#include "common/client/agent_header.h"
#include "common/net/http.h"
#include "snodo/v1/tool_service.grpc.pb.h"
#include "tests/support/mcp_client.h"
#include "tests/support/own_network.h"
#include "tests/support/team.h"

namespace snodo::test {
namespace {

using ::testing::Contains;

constexpr const char* kSpecJudge = "{validator_id: judge, validator_type: llm, criteria: [c]}";

Json Spec(const std::string& spec) { return {{"task_spec", spec}}; }
Json Named(const std::string& name, const std::string& spec) {
  return {{"task_id", name}, {"task_spec", spec}};
}

class McpTest : public EndToEnd {
 protected:
  McpTest() {
    project.UseModels(models);
    project.Commit({{".snodo/protocol.yml",
                     absl::StrReplaceAll(
                         ScriptProtocol{.execution = "delivery: local_merge, prepare_command: ''",
                                        .validators = {kSpecJudge}}
                             .Yaml(),
                         {{"merge]", "decide, test]"}})},
                    {".snodo/.gitignore", "project.json\naudit.log\n"},
                    {"check.sh", "true\n"}});
  }

  void JudgeSays(const std::string& severity) {
    models.Script([severity](const ModelCall& call) {
      return call.role == ModelCall::Role::kJudge ? Verdict(call, severity) : Agreeable(call);
    });
  }

  v1::Task GetTask(const std::string& id) {
    v1::GetTaskRequest request;
    request.set_id(id);
    return Must(machine.Connect().Call(&TaskStub::GetTask, request)).task();
  }

  // The validation that the last call of a tool named, and a request such as the server would make
  // of it.
  v1::Task LastValidation() {
    return GetTask(project.Events("tool_call").back()["validation_ref"]);
  }
  static v1::SubmitTaskRequest RequestLike(const v1::Task& validation) {
    v1::SubmitTaskRequest request;
    request.set_request_id(RandomHex(24));
    request.set_project_id(validation.project_id());
    request.set_spec(validation.spec());
    *request.mutable_author() = validation.author();
    v1::Launch& launch = *request.mutable_launch();
    launch.set_protocol_hash(validation.rules().protocol_hash());
    launch.set_mode("work");
    launch.set_tip(validation.base().commit());
    *launch.mutable_checkout() = validation.checkout();
    *launch.mutable_settings() = validation.settings();
    return request;
  }
};

class McpRouteTest : public McpTest,
                     public ::testing::WithParamInterface<std::tuple<std::string, std::string>> {};
INSTANTIATE_TEST_SUITE_P(Mcp, McpRouteTest,
                         ::testing::Combine(::testing::Values("legacy", "modern"),
                                            ::testing::Values("stdio", "streamable-http", "sse")),
                         [](const auto& which) {
                           return absl::StrReplaceAll(
                               std::get<0>(which.param) + "_" + std::get<1>(which.param),
                               {{"-", "_"}});
                         });

TEST_P(McpRouteTest, ASlowCallIsCancelledAndRepeatedM5AndOneTaskLands) {
  const auto& [era, transport] = GetParam();
  const auto release = std::make_shared<absl::Notification>();
  models.Script([release](const ModelCall& call) {
    release->WaitForNotificationWithTimeout(absl::Seconds(100));
    return Agreeable(call);
  });
  McpClient client(machine, project, {"--mode", "work", "--verbose"}, {era, transport});
  const Json hello = client.Order("hello");
  EXPECT_EQ(hello["version"], era == "modern" ? "2026-07-28" : "2025-11-25");
  EXPECT_EQ(hello["name"], "snodo-script-work");
  EXPECT_THAT(TextMember(hello, "instructions"),
              AllOf(HasSubstr("dispatch_task"), Not(HasSubstr("merge_branch"))));
  EXPECT_THAT(client.Say("dispatch_task", Spec("touch one")), HasSubstr("no validation token"));

  client.Start("validate_task", Named("one", "touch one"));
  WaitUntil("progress arrives",
            [&] { return absl::StrContains(DumpJson(client.Order("progress")), "Judging"); });
  // The judge has not answered, and will not until it is released.
  EXPECT_THAT(client.Order("list"),
              AllOf(Contains("dispatch_task"), Not(Contains("merge_branch"))));
  client.Order("cancel");
  EXPECT_THAT(DumpJson(client.Finish()), HasSubstr("Error: "));
  client.Start("validate_task", Named("one", "touch one"));
  release->Notify();
  EXPECT_EQ(client.Finish()["status"], "pass");

  EXPECT_THAT(client.Say("dispatch_task", Spec("touch other")), HasSubstr("for another task"));
  const Json accepted = client.Call("dispatch_task", Spec("touch one"));
  EXPECT_THAT(client.Say("dispatch_task", Spec("touch one")),
              HasSubstr("was spent on " + TextMember(accepted, "task_ref")));
  EXPECT_EQ(client.Follow(accepted["task_id"])["state"], "landed");
  EXPECT_TRUE(project.Has("one"));
  EXPECT_THAT(client.Say("merge_branch", {{"branch", "main"}}),
              HasSubstr("Unknown tool: merge_branch"));

  EXPECT_THAT(models.calls_to("judge"), SizeIs(1));
  EXPECT_THAT(project.Payload({"task", "list"})["tasks"], SizeIs(2))
      << "one validation, and one task";
  const std::vector<Json> calls = project.Events("tool_call");
  ASSERT_THAT(calls, SizeIs(8));
  EXPECT_EQ(calls[0]["args_hash"], Json(Sha256Hex(R"({"task_spec":"touch one"})")));
  EXPECT_EQ(calls[0]["caller_kind"], "agent");
  EXPECT_EQ(calls[7]["refusal"], "Unknown tool: merge_branch");

  // That a cancellation reaches the server shows in the one tool whose work it stops.
  project.Write({{"package.json", R"({"scripts": {"test": "sleep 200"}})"}});
  client.Start("run_tests", {{"test_path", "."}, {"command_type", "npm"}});
  WaitUntil("the tests start",
            [&] { return absl::StrContains(DumpJson(client.Order("progress")), "Judging"); });
  client.Order("cancel");
  WaitUntil("they are stopped",
            [&] { return client.Call("list_jobs")["jobs"][0]["status"] == "cancelled"; });
}

TEST_F(McpTest, AWarningWaitsForAPersonWhoseDecisionGoesWithTheTask) {
  JudgeSays("warn");
  std::optional<McpClient> client(std::in_place, machine, project);
  const Json escalated = client->Call("validate_task", Named("one", "touch one"));
  ASSERT_EQ(escalated["status"], "escalate");
  const std::string id = escalated["decision_id"];
  EXPECT_THAT(client->Say("dispatch_task", Spec("touch one")), HasSubstr("snodo authorize " + id));
  EXPECT_EQ(client->Call("propose_adjudicate", {{"task_id", "one"},
                                                {"validator_id", "judge"},
                                                {"decision", "proceed"},
                                                {"justification", "It is small"}})["status"],
            "pending");
  EXPECT_EQ(client->Call("validate_task", {{"task_id", "one"}})["status"], "escalate");

  machine.environment["SNODO_AS_AGENT"] = "1";
  EXPECT_THAT(project.Snodo({"authorize", id, "--yes"}).err, HasSubstr("only for people"));
  machine.environment.erase("SNODO_AS_AGENT");
  EXPECT_THAT(project.Snodo({"authorize", id, "--yes"}),
              AllOf(Exits(0), ::testing::Field(&Ran::out, HasSubstr("It is small"))));

  // The decision outlasts the server, and the task lands though its client has left.
  client.emplace(machine, project);
  EXPECT_EQ(client->Call("validate_task", {{"task_id", "one"}})["token_issued"], true);
  const Json accepted = client->Call("dispatch_task", Spec("touch one"));
  client.reset();
  EXPECT_THAT(project.Snodo({"job", "wait", accepted["job_id"]}), Exits(0));
  EXPECT_TRUE(project.Has("one"));
  EXPECT_THAT(models.calls_to("judge"), SizeIs(1));
  EXPECT_THAT(GetTask(accepted["task_ref"]).decisions(), SizeIs(1));

  client.emplace(machine, project);
  EXPECT_EQ(client->Call("validate_task", Named("one", "touch two"))["status"], "escalate");
  JudgeSays("blocker");
  EXPECT_EQ(client->Call("validate_task", Named("one", "touch three"))["status"], "blocker");
  JudgeSays("pass");
  EXPECT_EQ(client->Call("validate_task", Named("anew", "touch three"))["status"], "blocker");
  EXPECT_THAT(client->Say("dispatch_task", Spec("touch three")), HasSubstr("no validation token"));
}

TEST_F(McpTest, ATokenIsSpentOnceAndEndsWithItsTimeOrItsProtocol) {
  McpClient client(machine, project);
  client.Validate("touch one");
  client.Validate("touch one");
  v1::SubmitTaskRequest brief = RequestLike(LastValidation());
  *brief.mutable_inquiry() = LastValidation().inquiry();
  brief.mutable_launch()->mutable_settings()->set_token_ttl_seconds(1);
  const std::string id = Must(machine.Connect().Call(&TaskStub::SubmitTask, brief)).task().id();
  WaitUntil("the token expires", [&] {
    const v1::Task task = GetTask(id);
    return task.has_agent_token() &&
           task.agent_token().expire_time().seconds() <= absl::ToUnixSeconds(absl::Now());
  });
  EXPECT_THAT(client.Say("dispatch_task", Spec("touch one")), HasSubstr("has expired"));

  client.Validate("touch one");
  project.Write(
      {{".snodo/protocol.yml", project.Read(".snodo/protocol.yml") + "protected_paths: [x]\n"}});
  EXPECT_THAT(client.Say("dispatch_task", Spec("touch one")),
              HasSubstr("the protocol has changed"));

  client.Validate("touch one");
  const v1::Task validation = GetTask(id);
  std::atomic<int> accepted = 0;
  std::vector<std::jthread> racers(8);
  for (std::jthread& racer : racers) {
    racer = std::jthread([&] {
      v1::SubmitTaskRequest request = RequestLike(validation);
      request.mutable_launch()->mutable_settings()->set_coder_kind(v1::CODER_KIND_MOCK);
      request.set_validation_id(id);
      if (machine.Connect().Call(&TaskStub::SubmitTask, request).ok()) ++accepted;
    });
  }
  racers.clear();
  EXPECT_EQ(accepted, 1);
}

TEST_F(McpTest, StdioAnswersWithNoStackAndRefusesWhatIsNotARequest) {
  const std::string input = absl::StrCat(
      "\xEF\xBB\xBF",
      R"({"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2024-11-05"}})",
      "\r\n\r\n{broken\n", std::string(9 << 20, 'x'), "\n7\n",
      R"([{"jsonrpc":"2.0","id":2,"method":"ping"},{"jsonrpc":"2.0","method":"notifications/initialized"}])",
      "\n", R"({"jsonrpc":"2.0","id":3,"method":"tools/list"})");
  const Ran ran = machine.Run(
      machine.SnodoWords({"serve", "--protocol", project.folder() / ".snodo/protocol.yml"}),
      machine.root(), input);

  EXPECT_THAT(ran, Exits(0));
  EXPECT_THAT(Words(absl::StrSplit(ran.out, '\n', absl::SkipEmpty())),
              UnorderedElementsAre(HasSubstr(R"("protocolVersion":"2024-11-05")"),
                                   HasSubstr("not valid JSON"), HasSubstr("over the limit"),
                                   HasSubstr("-32600"), R"([{"jsonrpc":"2.0","id":2,"result":{}}])",
                                   HasSubstr("inputSchema")));
  EXPECT_FALSE(Exists(machine.snodo_home() / "stack"));
  EXPECT_THAT(project.Snodo({"serve", "--mode", "wrok"}).err, HasSubstr("the modes are work"));
}

TEST_F(McpTest, HttpNeedsItsTokenAndALocalHostAndOrigin) {
  machine.environment["SNODO_MCP_TOKEN"] = "made-up";
  Running server = project.StartSnodo({"serve", "--transport", "streamable-http", "--port", "0"});
  std::string url;
  WaitUntil("it listens",
            [&] { return RE2::PartialMatch(server.output(), "(http://\\S+)\n", &url); });
  const auto status = [&](Words headers) {
    headers.emplace_back("Content-Type: application/json");
    return Must(HttpFetch({url, headers, R"({"jsonrpc":"2.0","id":1,"method":"ping"})",
                           absl::Seconds(30)},
                          Cancellation()))
        .status;
  };
  const std::string token = "Authorization: Bearer made-up";

  EXPECT_EQ(status({token}), 200);
  EXPECT_EQ(status({token, "Origin: http://localhost:3000"}), 200);
  EXPECT_EQ(status({}), 401);
  EXPECT_EQ(status({token + "x"}), 401);
  EXPECT_EQ(status({token, "Host: localhost.example"}), 403);
  EXPECT_EQ(status({token, "Origin: http://127.0.0.1.example"}), 403);
  EXPECT_EQ(status({token, "Origin: null"}), 403);
  EXPECT_EQ(status({token, "MCP-Protocol-Version: 1999-01-01"}), 400);
  server.process.Signal(SIGTERM);
  EXPECT_EQ(server.process.Wait(), 0);
}

TEST(McpConformanceTest, TheOfficialSuitePassesButForItsFixtures) {
  if (!EnterOwnNetwork()) return;
  Machine machine;
  const UserProject project(machine);
  project.Govern({});
  machine.StartStack();
  for (const char* revision : {"2025-11-25", "2026-07-28"}) {
    Words argv = McpScript("conformance.mjs");
    argv.insert(argv.end(), {revision, machine.snodo.front(), "serve"});
    EXPECT_THAT(machine.Run(argv, project.folder()), Exits(0)) << revision;
  }
}

TEST(McpTeamTest, APersonsTokenIsLoweredToAnAgentsAndItsTaskLands) {
  Team team;
  team.admin().Govern({.execution = "delivery: merge_queue"});
  team.Share();
  team.AddWorker();
  const Teammate& pat = team.Add("pat", {"--access", "admin"});
  McpClient client(pat.host.machine, *pat.project);
  client.Validate("touch one");
  EXPECT_EQ(client.Follow(client.Call("dispatch_task", Spec("touch one"))["job_id"])["state"],
            "landed");
  EXPECT_EQ(team.git.Git({"ls-tree", "--name-only", "main", "one"}), "one");

  const Client lowered = team.Connect(pat.token).WithHeader(kAgentHeader, "1");
  v1::ClearVerdictCacheRequest clear;
  clear.set_project_id(team.project_id());
  EXPECT_THAT(team.Connect(pat.token).Call(&ProjectStub::ClearVerdictCache, clear), IsOk());
  EXPECT_THAT(lowered.Call(&ProjectStub::ClearVerdictCache, clear),
              StatusIs(StatusCode::kPermissionDenied));
  v1::ActOnRequestRequest approve;
  approve.set_project_id(team.project_id());
  approve.mutable_scope()->set_mode("work");
  EXPECT_THAT(lowered.Call(&v1::ToolService::Stub::ActOnRequest, approve),
              StatusIs(StatusCode::kNotFound, HasSubstr("Unknown tool")));
}

}  // namespace
}  // namespace snodo::test
