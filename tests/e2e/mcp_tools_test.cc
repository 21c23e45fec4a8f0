// The tools of `snodo serve`, family by family.
#include "tests/support/code_host.h"
#include "tests/support/council.h"
#include "tests/support/mcp_client.h"

namespace snodo::test {
namespace {

using ::testing::Contains;

class McpToolTest : public EndToEnd {
 protected:
  // The script protocol, with `tools` in its mode `work`, and `modes` before that one.
  void Govern(const std::string& tools, const ScriptProtocol& protocol = {},
              const std::string& modes = "") {
    project.Commit({{".snodo/protocol.yml",
                     absl::StrReplaceAll(protocol.Yaml(), {{"edit, dispatch, merge", tools},
                                                           {"modes:\n", "modes:\n" + modes}})},
                    {".snodo/.gitignore", "project.json\naudit.log\n"},
                    {"check.sh", "test ! -e bad\n"}});
  }
};

TEST_F(McpToolTest, AProducerCannotMergeAndAReviewerLandsItsTask) {
  Govern("edit, dispatch", {.execution = "max_recovery_depth: 0"},
         "  - {mode_id: review, name: Review, tools: [review, merge], validators: [admit]}\n");
  McpClient producer(machine, project);
  producer.Validate("touch bad");
  const Json failed =
      producer.Follow(producer.Call("dispatch_task", {{"task_spec", "touch bad"}})["job_id"]);
  EXPECT_EQ(failed["exit_code"], 1);
  EXPECT_THAT(producer.Say("get_job_logs", {{"job_id", failed["id"]}, {"stream", "stderr"}}),
              AllOf(HasSubstr("blocker tests"), Not(HasSubstr("pass admit"))));
  const Json passed = producer.Follow(producer.Call(
      "retry_job",
      {{"job_id", failed["id"]}, {"revised_spec", "touch good"}, {"fresh_start", true}})["job_id"]);
  ASSERT_EQ(passed["state"], "completed") << passed;
  const Json jobs = producer.Call("list_jobs", {{"status", "completed"}, {"limit", 1}});
  EXPECT_EQ(jobs["jobs"][0]["id"], passed["id"]);
  EXPECT_EQ(jobs["truncated"], true);

  // A server keeps the mode that it began with.
  project.Snodo({"mode", "change", "review"});
  const Json branch = {{"branch", passed["branch"]}};
  EXPECT_THAT(producer.Say("merge_branch", branch), HasSubstr("Unknown tool"));
  McpClient reviewer(machine, project);
  EXPECT_THAT(reviewer.Order("list"),
              AllOf(Contains("merge_branch"), Not(Contains("dispatch_task"))));
  EXPECT_THAT(reviewer.Say("merge_branch", branch), HasSubstr("no validation token"));
  reviewer.Validate();
  EXPECT_THAT(reviewer.Say("merge_branch", branch), HasSubstr("landed as"));
  EXPECT_TRUE(project.Has("good"));

  const Json sessions = reviewer.Order("read", {{"uri", "snodo://sessions"}});
  ASSERT_THAT(sessions, SizeIs(1));
  EXPECT_THAT(
      DumpJson(reviewer.Order(
          "read", {{"uri", "snodo://sessions/" + TextMember(sessions[0], "session_id")}})),
      AllOf(HasSubstr("task_merged"), HasSubstr("memory_summary"), Not(HasSubstr("tool_call"))));
  EXPECT_EQ(reviewer.Order("read", {{"uri", "snodo://audit"}}).back()["event_type"], "task_merged");
  EXPECT_EQ(reviewer.Order("read", {{"uri", "snodo://protocol"}})["protocol_id"], "script");
  EXPECT_THAT(reviewer.Say("merge_branch", branch), HasSubstr("has landed already"));
}

TEST_F(McpToolTest, ATargetBranchMovesOnlyThroughTheGate) {
  Govern("edit, review, merge");
  McpClient client(machine, project);
  client.Validate();
  const auto commit = [&](const std::string& file) {
    project.Write({{file, "It is " + file}});
    EXPECT_THAT(client.Say("stage_files", {{"paths", {file}}}), StartsWith("Staged"));
    EXPECT_THAT(client.Say("read_diff"), HasSubstr("+It is " + file));
    return client.Say("commit", {{"message", "Add " + file}});
  };
  EXPECT_THAT(commit("good"), HasSubstr("landed as"));
  EXPECT_EQ(client.Say("get_status"), "## main\n");
  const std::string main = project.Head();
  EXPECT_THAT(commit("bad"), AllOf(StartsWith("Error: "), HasSubstr("exited with 1")));

  EXPECT_THAT(client.Say("create_branch", {{"name", "main"}}), HasSubstr("already"));
  EXPECT_THAT(client.Say("create_branch", {{"name", "--force"}}), HasSubstr("cannot name"));
  client.Call("create_branch", {{"name", "try"}});
  EXPECT_THAT(commit("bad"), HasSubstr("on the work branch try"));
  EXPECT_THAT(client.Say("merge_branch", {{"branch", "try"}}), StartsWith("Error: "));
  EXPECT_THAT(client.Say("delete_branch", {{"branch", "main"}}), HasSubstr("only a person"));
  EXPECT_EQ(project.Git({"rev-parse", "main"}), main);

  Must(RemoveTree(project.folder() / "bad"));
  client.Call("stage_files", {{"paths", {"bad"}}});
  commit("fine");
  EXPECT_THAT(client.Say("merge_branch", {{"branch", "try"}}), HasSubstr("landed as"));
  EXPECT_THAT(client.Say("delete_branch", {{"branch", "try"}}), StartsWith("Deleted"));
  EXPECT_EQ(project.Git({"branch", "--show-current"}), "main");
  EXPECT_TRUE(project.Has("fine"));
}

TEST_F(McpToolTest, ACommitStaysOnItsWorkBranchWhenTheCheckoutIsSwitchedMeanwhile) {
  Govern("edit, merge");
  // Once armed, this git switches to main just as a tool finds that it is on a work branch.
  const Path bin = machine.root() / "bin";
  WriteFiles(bin, {{"git", R"(#!/bin/sh
PATH=${PATH#*:}
case "$*" in *snodoTarget) rm armed 2>/dev/null && git switch --quiet main ;; esac
exec git "$@"
)"}});
  permissions(bin / "git", std::filesystem::perms::owner_all);
  machine.environment["PATH"] = bin.native() + ":" + machine.environment["PATH"];
  McpClient client(machine, project);
  client.Validate();
  const std::string main = project.Head();
  client.Call("create_branch", {{"name", "try"}});
  EXPECT_THAT(client.Say("commit", {{"message", "Nothing"}}), HasSubstr("nothing is staged"));
  project.Write({{"bad", ""}, {"armed", ""}});
  client.Call("stage_files", {{"paths", {"bad"}}});

  EXPECT_THAT(client.Say("commit", {{"message", "Add bad"}}), HasSubstr("on the work branch try"));
  EXPECT_EQ(project.Git({"branch", "--show-current"}), "main");
  EXPECT_EQ(project.Head(), main);
  EXPECT_EQ(project.Git({"diff", "--name-only", "main", "try"}), "bad");
}

TEST_F(McpToolTest, AWorkBranchHidesNoRefBringsBackNoProtocolAndMergesWithItsTasks) {
  Govern("edit, merge, write");
  McpClient client(machine, project);
  client.Validate();
  const auto enter = [&](const std::string& name) {
    return client.Say("create_branch", {{"name", name}});
  };
  project.Git({"tag", "v1"});
  project.Git({"remote", "add", "origin", machine.root() / "absent"});
  EXPECT_THAT(enter("v1"), HasSubstr("already"));
  for (const char* name : {"origin", "origin/main", "refs/tags/v2"})
    EXPECT_THAT(enter(name), HasSubstr("other refs")) << name;
  project.Git({"remote", "remove", "origin"});

  enter("old");
  enter("inner");
  EXPECT_THAT(enter("old"), StartsWith("On the work branch old"));
  project.Git({"switch", "--quiet", "main"});
  Govern("edit, merge");
  client.Validate();
  EXPECT_THAT(enter("old"), HasSubstr("another protocol"));
  project.Git({"switch", "--quiet", "inner"});
  project.Git({"merge", "--quiet", "main"});
  EXPECT_THAT(client.Say("delete_branch", {{"branch", "inner"}}), HasSubstr("another protocol"));

  project.Git({"switch", "--quiet", "main"});
  enter("w");
  project.Commit({{"first", ""}});
  ASSERT_THAT(project.RunTask("touch second"), EndsAs("landed"));
  EXPECT_THAT(client.Say("merge_branch", {{"branch", "w"}}), HasSubstr("landed as"));
  EXPECT_EQ(project.Git({"ls-tree", "--name-only", "main", "first", "second"}), "first\nsecond");
}

TEST_F(McpToolTest, NoToolShowsASnodoHomeThatLiesInTheProject) {
  Govern("review, merge, test", {.execution = "prepare_command: ''"});
  const Path home = project.folder() / "var/h";
  machine.environment["SNODO_HOME"] = home;
  project.Write({{"var/h/config.yml", "# a key\n"},
                 {"var/plain", "plain\n"},
                 {"package.json", R"({"scripts": {"test": "sh"}})"},
                 {"look.sh", "test -e var/plain && test ! -e var/h\n"}});
  McpClient client(machine, project);
  client.Validate();

  EXPECT_THAT(client.Say("read_file", {{"path", "var/h/config.yml"}}), HasSubstr("SNODO_HOME"));
  EXPECT_THAT(client.Say("stage_files", {{"paths", {"var/h"}}}), HasSubstr("SNODO_HOME"));
  for (const char* path : {"var/", "."})
    EXPECT_THAT(client.Say("stage_files", {{"paths", {path}}}), StartsWith("Staged"));
  EXPECT_EQ(project.Git({"ls-files", "var"}), "var/plain");

  project.Git({"add", "var/h/config.yml"});
  project.Write({{".gitignore", "/var/h\n"}});
  EXPECT_THAT(client.Say("stage_files", {{"paths", {"."}}}), StartsWith("Staged"));
  EXPECT_THAT(client.Say("read_diff"), AllOf(HasSubstr("+plain"), Not(HasSubstr("a key"))));
  const Json tests = client.Call("run_tests", {{"test_path", "look.sh"}, {"command_type", "npm"}});
  EXPECT_EQ(Member(tests, "severity"), "pass") << tests;
}

TEST_F(McpToolTest, PathsStayInsideTheProjectAndOffItsRules) {
  Govern("read, write");
  WriteFiles(machine.root(), {{"outside/note", "not the project's"}});
  std::filesystem::create_directory_symlink(machine.root() / "outside",
                                            project.folder() / ".snodo/out");
  std::filesystem::create_symlink("protocol.yml", project.folder() / ".snodo/alias");
  McpClient client(machine, project);

  EXPECT_EQ(client.Call("write_file", {{"path", ".snodo/notes/é.md"}, {"content", "é\n"}})["bytes"],
            3);
  EXPECT_EQ(client.Say("read_file", {{"path", ".snodo/notes/é.md"}}), "é\n");
  EXPECT_THAT(client.Call("list_files"), ElementsAre(".snodo/", "check.sh"));
  for (const char* path :
       {"../outside/note", ".snodo/out/note", "none/../.snodo/out/note", ".git/config"})
    EXPECT_THAT(client.Say("read_file", {{"path", path}}), StartsWith("Error: ")) << path;
  for (const char* path :
       {"check.sh", ".snodo/../check.sh", ".snodo/out/new", ".snodo/alias", ".snodo/Protocol.yml",
        ".snodo/audit.log", ".snodo/plans/p/status.json", ".snodo/intents/int_000000.json",
        ".snodo/.snodo/protocol.yml", ".snodo/notes"})
    EXPECT_THAT(client.Say("write_file", {{"path", path}, {"content", ""}}), StartsWith("Error: "))
        << path;
  EXPECT_EQ(project.Git({"status", "--porcelain", "--untracked-files=no"}), "");
  EXPECT_THAT(client.Say("read_file", {{"pth", "x"}}), HasSubstr("it takes path"));
  EXPECT_THAT(client.Say("read_file", {{"path", true}}), HasSubstr("must be text"));

  EXPECT_EQ(client.Call("ready")["schema"], "snodo.ready.v2");
  EXPECT_THAT(project.Events("readiness_checked"), IsEmpty());
  EXPECT_EQ(client.Call("survey")["schema"], "snodo.survey.v1");
  EXPECT_EQ(client.Call("intake")["written"], false);
  EXPECT_THAT(client.Say("protocol_schema"), HasSubstr("write_allowed_prefixes"));
  EXPECT_THAT(client.Say("guide"), HasSubstr("Topics: decisions, loop."));
}

TEST_F(McpToolTest, TestsRunInTheSandboxOnTheWorkingTree) {
  Govern("test", {.execution = "prepare_command: ''"});
  const Path escaped = machine.root() / "escaped";
  project.Write(
      {{"package.json", R"({"scripts": {"test": "sh"}})"},
       {"it's a test.sh", "touch " + escaped.native() + "; echo two is not three; exit 1\n"},
       {"fine.sh", "true\n"}});
  McpClient client(machine, project);

  const Json failed =
      client.Call("run_tests", {{"test_path", "it's a test.sh"}, {"command_type", "npm"}});
  EXPECT_EQ(Member(failed, "severity"), "blocker") << failed;
  EXPECT_THAT(TextMember(failed, "justification"), HasSubstr("two is not three"));
  EXPECT_EQ(
      client.Call("run_tests", {{"test_path", "fine.sh"}, {"command_type", "npm"}})["severity"],
      "pass");
  EXPECT_FALSE(Exists(escaped));
  EXPECT_EQ(project.Git({"diff", "--cached", "--name-only"}), "");
}

TEST_F(McpToolTest, ADeliberationIsStartedAndItsResultRead) {
  Govern("plan");
  ScriptedCouncil council(models);
  council.Seat(machine, project);
  McpClient client(machine, project);

  const Json started = client.Call(
      "start_deliberation", {{"problem", "Which queue?"}, {"participants", {"birch", "ash"}}});
  const Json ended =
      client.Call("get_deliberation", {{"deliberation_id", started["id"]}, {"wait", true}});

  EXPECT_EQ(ended["status"], "consensus") << ended;
  EXPECT_EQ(ended["decision"], "Write the file, as of synthesize");
  EXPECT_EQ(ended["positions"][1]["first_position"], "The first thought of birch");
}

TEST_F(McpToolTest, ReconAnswersAndModelsAreFound) {
  Govern("edit");
  project.UseModels(models);
  models.Script([](const ModelCall&) { return ModelAnswer{.text = "See check.sh:1"}; });
  McpClient client(machine, project);

  const Json recon = {{"recon_id", client.Call("recon", {{"query", "Where?"},
                                                         {"paths", {"check.sh"}}})["recon_id"]}};
  WaitUntil("it answers",
            [&] { return client.Call("get_recon_status", recon)["pending_agents"].empty(); });
  EXPECT_EQ(client.Call("get_recon_results", recon)["results"][0]["result"], "See check.sh:1");

  const Json listed = client.Call("list_models", {{"provider", "anthropic"}})["models"];
  ASSERT_GT(listed.size(), 1);
  const std::string name = absl::AsciiStrToUpper(
      absl::StrReplaceAll(TextMember(listed[0], "full_string"), {{"-", "_"}}));
  EXPECT_EQ(client.Call("resolve_model", {{"query", name}, {"index", 0}})["model"], listed[0]);
  EXPECT_EQ(client.Call("resolve_model", {{"query", "e"}})["status"], "ambiguous");
  EXPECT_EQ(client.Call("resolve_model", {{"query", "no such"}})["status"], "not_found");
}

TEST_F(McpToolTest, APlanIsWrittenRunAndQueuedAndOnlyAPersonCompletesATask) {
  Govern("edit, plan");
  McpClient client(machine, project);
  const Json intent =
      client.Call("record_intent", {{"text", "Two files"}, {"issue", 12}})["intent"];
  EXPECT_EQ(client.Call("get_intent", {{"intent_id", intent["id"]}})["intent"], intent);
  EXPECT_THAT(client.Call("list_intents")["intents"], ElementsAre(intent));
  EXPECT_EQ(client.Call("propose_plan", {{"intent", "Files"},
                                         {"plan_name", "files"},
                                         {"waves", 2},
                                         {"intent_ref", intent["id"]}})["validation"]["valid"],
            false);
  const auto add = [&](const std::string& plan, const std::string& id, const std::string& spec) {
    return client.Say("generate_spec", {{"plan_name", plan}, {"task_id", id}, {"spec", spec}});
  };
  EXPECT_EQ(add("files", "1.1_a", "touch a"), ".snodo/plans/files/wave_1/1.1_a_task.md");
  add("files", "2.1_b", "touch b");
  EXPECT_EQ(client.Call("validate_task", {{"task_id", "1.1_a"}, {"plan_name", "files"}})["status"],
            "pass");
  const Json files = {{"plan_name", "files"}};
  EXPECT_EQ(client.Call("validate_plan", files)["already_queued"], false);

  EXPECT_EQ(client.Call("record_task_status", {{"plan_name", "files"},
                                               {"task_id", "2.1_b"},
                                               {"status", "completed"},
                                               {"who", "Ana"}})["status"],
            "pending");
  EXPECT_EQ(client.Call("get_plan", files)["tasks"]["2.1_b"], "pending");
  EXPECT_THAT(project.Snodo({"authorize"}).out,
              HasSubstr("snodo task complete 2.1_b --plan files"));
  EXPECT_THAT(project.Snodo({"task", "complete", "2.1_b", "--plan", "files"}), Exits(0));
  EXPECT_EQ(project.Events("task_completed_by_hand").at(0)["completed_by"], "Ana");

  project.Write({{".snodo/lax.yml", project.Read(".snodo/protocol.yml")}});
  EXPECT_THAT(client.Say("run_plan", {{"plan_name", "files"}, {"protocol", ".snodo/lax.yml"}}),
              HasSubstr("only under the protocol"));
  const Json run = client.Call("run_plan", {{"plan_name", "files"}, {"wait", true}});
  EXPECT_EQ(Member(run, "exit_code"), 0) << run;
  EXPECT_TRUE(project.Has("a") && !project.Has("b"));
  EXPECT_EQ(client.Call("get_plan", files)["intent_ref"], intent["id"]);

  for (const std::string name : {"c", "d"}) {
    client.Call("decompose", {{"intent", "More"}, {"plan_name", name}});
    add(name, "1.1_x", "touch " + name);
    client.Call("validate_plan", {{"plan_name", name}});
  }
  EXPECT_THAT(client.Say("queue_move", {{"plan", "c"}}), HasSubstr("one of `front`, `before`"));
  client.Call("queue_create", {{"name", "later"}});
  client.Call("queue_move", {{"plan", "c"}, {"queue", "later"}});
  EXPECT_THAT(client.Call("queue_move",
                          {{"plan", "d"}, {"queue", "later"}, {"front", true}})["queues"]["later"],
              ElementsAre("d", "c"));
  EXPECT_EQ(client.Call("queue_validate", {{"queue", "later"}})["queues"][0]["runnable"], true);
  EXPECT_EQ(client.Follow(client.Call("queue_run", {{"queues", {"later"}}})["job_id"])["plan"],
            "d");
  WaitUntil("the queue is empty",
            [&] { return client.Call("queue_list")["queues"]["later"].empty(); });
  EXPECT_TRUE(project.Has("c") && project.Has("d"));
  EXPECT_THAT(project.Events("plan_started"), SizeIs(3));
}

TEST_F(McpToolTest, AModeThatOnlyPlansSaysWhoCanRunItsPlan) {
  Govern("edit, queue", {},
         "  - {mode_id: planner, name: Planner, tools: [plan], validators: [admit]}\n");
  McpClient client(machine, project, {"--mode", "planner"});
  const auto advises =
      AllOf(HasSubstr("`snodo plan run NAME --mode work`"), Not(HasSubstr("mode change")));
  EXPECT_THAT(client.Say("propose_plan", {{"intent", "A file"}, {"plan_name", "p"}}), advises);
  client.Call("generate_spec", {{"plan_name", "p"}, {"task_id", "1.1_a"}, {"spec", "touch a"}});
  EXPECT_THAT(client.Say("run_plan", {{"plan_name", "p"}}), AllOf(StartsWith("Error: "), advises));
  EXPECT_THAT(client.Say("guide"), advises);
  EXPECT_THAT(client.Say("queue_run"), HasSubstr("on the server of the mode `work`"));
  client.Call("validate_plan", {{"plan_name", "p"}});
  EXPECT_THAT(project.Snodo({"queue", "run", "--mode", "work"}), Exits(0));
}

TEST_F(McpToolTest, ThePlansModelIsForItsCoderAlone) {
  Govern("edit, plan",
         {.validators = {"{validator_id: judge, validator_type: llm, criteria: [It is sound]}"}});
  project.Commit(
      {{".snodo/protocol.yml", absl::StrReplaceAll(project.Read(".snodo/protocol.yml"),
                                                   {{"coder: command", "coder: litellm"}})}});
  project.UseModels(models);
  McpClient client(machine, project);
  client.Call("decompose", {{"intent", "A file"}, {"plan_name", "p"}});
  client.Call("generate_spec", {{"plan_name", "p"}, {"task_id", "1.1_a"}, {"spec", "Add a file"}});
  const Json run =
      client.Call("run_plan", {{"plan_name", "p"}, {"model", "claude-haiku-4-5"}, {"wait", true}});

  std::map<ModelCall::Role, std::set<std::string>> used;
  for (const ModelCall& call : models.calls()) used[call.role].insert(call.model);
  EXPECT_THAT(used[ModelCall::Role::kCoder], ElementsAre("claude-haiku-4-5")) << run;
  EXPECT_THAT(used[ModelCall::Role::kJudge], ElementsAre("claude-sonnet-5-6"));
}

class McpRequestTest : public McpToolTest, public ::testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Mcp, McpRequestTest, ::testing::Values("github", "gitlab"),
                         [](const auto& which) { return which.param; });

TEST_P(McpRequestTest, ARequestIsOpenedReviewedAndMergedThroughTheGate) {
  GitServer server;
  FakeCodeHost host(GetParam(), server);
  project.UseModels(models, host.Config());
  Govern("edit, merge, pr", {.execution = "delivery: merge_queue"});
  server.Publish(project);
  McpClient client(machine, project);
  const Json first = {{"pr_number", 1}};
  EXPECT_THAT(client.Say("approve_pr", first), HasSubstr("no validation token"));
  client.Validate();
  client.Call("create_branch", {{"name", "feature"}});
  project.Commit({{"feature", "text\n"}});

  EXPECT_THAT(
      client.Say("create_pr", {{"branch", "feature"}, {"title", "A feature"}, {"body", "Why"}}),
      HasSubstr("/request/1"));
  EXPECT_EQ(client.Say("post_review_comment",
                       {{"pr_number", 1}, {"comment", "/merge " + MadeUpCloudKey()}}),
            "Commented on request 1.");
  EXPECT_THAT(host.requests().at(0).comments,
              ElementsAre(AllOf(HasSubstr("```text\n/merge "), Not(HasSubstr(MadeUpCloudKey())))));
  client.Call("request_change_request_changes",
              {{"change_request_id", "1"}, {"reason", "Rename it"}});
  EXPECT_THAT(client.Say("read_change_request_discussion", {{"change_request_id", 1}}),
              AllOf(HasSubstr("A feature"), HasSubstr("Rename it")));
  client.Call("approve_pr", first);
  EXPECT_TRUE(host.requests()[0].approved);

  project.Git({"switch", "--quiet", "--create", "broken", "main"});
  project.Commit({{"bad", ""}});
  project.Git({"push", "--quiet", "origin", "broken"});
  host.Add({.branch = "broken",
            .target = "main",
            .title = "Break it",
            .patches = {{"bad", "+nothing"}}});
  EXPECT_EQ(client.Say("read_pr_diff", {{"pr_number", 2}}), "Diff of bad\n+nothing");
  EXPECT_THAT(client.Say("merge_pr", {{"pr_number", 2}}), HasSubstr("exited with 1"));
  EXPECT_THAT(client.Say("merge_pr", first), AllOf(HasSubstr("landed as"), HasSubstr("is closed")));
  EXPECT_EQ(server.Git({"ls-tree", "--name-only", "main", "feature", "bad"}), "feature");
  EXPECT_TRUE(host.requests()[0].closed && !host.requests()[1].closed);
}

}  // namespace
}  // namespace snodo::test
