// `snodo code` without a terminal: one prompt, its tools, and stored conversations.
#include <sys/stat.h>

#include <csignal>

#include "tests/support/code_agent.h"

namespace snodo::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ContainsRegex;
using ::testing::MatchesRegex;
using Flaw = ModelAnswer::Flaw;

using CodeTest = CodeAgent;

TEST_F(CodeTest, OnePromptRunsToItsEndInEachFormat) {
  Script({ReadFileAnswer("a.txt"), {.text = "It says \x1b[31mone."}});
  const Ran text = Code({}, "\xEF\xBB\xBFWhat is in it?\r\n");
  EXPECT_EQ(text.out, "It says \\x1b[31mone.\n");
  EXPECT_THAT(
      text.err,
      AllOf(ContainsRegex(
                "snodo code [0-9.]+ . generic . profile none . claude-haiku-4-5 . mode ask"),
            HasSubstr("* read_file a.txt")));
  EXPECT_THAT(LastCall().text, AllOf(StartsWith("What is in it?\n"), HasSubstr("one\ntwo")));
  EXPECT_EQ(Code({"-p", "x", "--quiet"}).all(), "Done.\n");

  Script({ReadFileAnswer("a.txt")});
  const Json result = Code({"-p", "x", "--output-format", "json"}).json();
  EXPECT_EQ(result["result"], "Done.");
  EXPECT_EQ(result["stop_reason"], "completed");
  EXPECT_EQ(result["turns"], 2);
  EXPECT_EQ(result["usage"]["input_tokens"], 200);
  EXPECT_GT(result["cost"], 0);
  EXPECT_EQ(TextMember(result, "conversation_id"), LastLog().stem());
  EXPECT_TRUE(Prompt("x", {"-m", "claude-unpriced"})["cost"].is_null());

  Script({ReadFileAnswer("a.txt")});
  Words kinds;
  for (const Json& line : JsonLines(Code({"-p", "x", "--output-format", "stream-json"}).out))
    kinds.push_back(line["kind"]);
  EXPECT_THAT(kinds, ElementsAre("user", "assistant", "tool_use", "tool_result", "text",
                                 "assistant", "result"));

  EXPECT_THAT(Code({}), Exits(2));
  EXPECT_THAT(Code({"-p", "x", "--plan", "--autonomous"}), Exits(2));
  EXPECT_EQ(Code({"-p", "x", "-m", "nobody", "--output-format", "json"}).json()["ok"], false);
}

TEST_F(CodeTest, AParallelTaskThatCannotBeCommittedOrMergedKeepsItsWork) {
  const Path mark = machine.root() / "escaped";
  project.Commit({{".gitattributes", "a.txt merge=own\n"}});
  project.Git({"config", "merge.own.driver", "touch " + mark.native()});
  std::string file = "[[stages]]\nparallel = true\n";
  for (const char* command :
       {"git init -q lib; echo x > lib/work", "echo 1 >> a.txt", "echo 2 >> a.txt"})
    absl::StrAppend(&file, "[[stages.tasks]]\nmode = 'autonomous'\nprompt = '", command, "'\n");
  WriteFiles(machine.root(), {{"p.toml", file}});
  models.Script([](const ModelCall& call) {
    return CoderDoes({ShellAnswer(call.text.substr(0, call.text.find('\n')))})(call);
  });

  const Json result = project.Payload({"code", "pipeline", "--from", machine.root() / "p.toml"});

  std::string kept;
  ASSERT_TRUE(RE2::PartialMatch(TextMember(result["results"][0], "error"),
                                "the work is in ([^,]+),.* lib/ was left out", &kept))
      << result;
  EXPECT_EQ(Contents(Path(kept) / "lib/work"), "x\n");
  EXPECT_THAT(TextMember(result["results"][2], "error"), HasSubstr("conflicts"));
  EXPECT_FALSE(Exists(mark));
}

TEST_F(CodeTest, ToolsReadRangesHonourIgnoresEditExactlyAndKeepLongOutput) {
  project.Commit({{"src/w.py", "\xE9 = 1\r\nif a:\r\n\tneedle()\r\n"}, {"src/n.txt", "needle"}});
  project.Write({{"x.log", "needle"}, {"new.py", "needle"}});
  chmod((project.folder() / "src/w.py").c_str(), 0600);
  const auto edit = [](const char* old_text) {
    return UseTool("edit_file",
                   {{"path", "src/w.py"}, {"old_text", old_text}, {"new_text", "if b:\n\tpin()"}});
  };
  models.Script([&](const ModelCall& call) {
    std::string kept;
    RE2::PartialMatch(call.last_results, R"(is in (/\S+),)", &kept);
    return CoderDoes(
        {Together(
             {UseTool("search", {{"pattern", "needle"}, {"glob", "*.py"}}),
              UseTool("list_files", Json::object()),
              UseTool("read_file", {{"path", project.folder() / "a.txt"}, {"start_line", 2}})}),
         edit("if a:\n    needle()"), edit("if a:\n\tneedle()"), ShellAnswer("seq 100000"),
         UseTool("search", {{"pattern", "^50000$"}, {"path", kept}})})(call);
  });

  Prompt("Go", {"--autonomous"});

  const std::vector<ModelCall> calls = models.calls();
  ASSERT_THAT(calls, SizeIs(6));
  EXPECT_THAT(
      calls[1].last_results,
      AllOf(HasSubstr("new.py:1"), HasSubstr("src/w.py:3"), Not(HasSubstr("n.txt:")),
            Not(HasSubstr("x.log")), HasSubstr("src/n.txt\n"), HasSubstr("lines 2 to 2 of 2")));
  EXPECT_THAT(calls[2].last_results, HasSubstr("at line 2, and differs in white space"));
  EXPECT_EQ(project.Read("src/w.py"), "\xE9 = 1\r\nif b:\r\n\tpin()\r\n");
  EXPECT_EQ(fs::status(project.folder() / "src/w.py").permissions(), fs::perms(0600));
  EXPECT_THAT(calls[4].last_results,
              AllOf(HasSubstr("\n1\n2\n"), HasSubstr("100000\n"), Not(HasSubstr("\n50000\n"))));
  EXPECT_THAT(calls[5].last_results, HasSubstr(":50000: 50000"));
}

TEST_F(CodeTest, ItWorksOutsideGit) {
  WriteFiles(machine.root(), {{"plain/a.py", "x"}, {"plain/requirements.txt", ""}});
  Script({Together({ShellAnswer("echo y > b.py"), UseTool("list_files", Json::object())})});

  const Ran ran = machine.Run(machine.SnodoWords({"code", "-p", "x", "--autonomous", "--json"}),
                              machine.root() / "plain");

  EXPECT_THAT(ran.err, HasSubstr("| python |"));
  EXPECT_EQ(ran.json()["files_changed"], Json::array({"b.py"}));
  EXPECT_THAT(LastCall().last_results, HasSubstr("a.py\nb.py\n"));
}

TEST_F(CodeTest, M1HalfAToolCallIsNotRun) {
  project.UseModels(models, "llm: {num_retries: 1}\n");
  ModelAnswer half = WriteFileAnswer("x", "x");
  half.flaw = Flaw::kDropsConnection;
  Script({half, half});

  const Json result = Prompt("Go", {"--autonomous"});

  EXPECT_EQ(result["stop_reason"], "error");
  EXPECT_THAT(TextMember(result, "error"), HasSubstr("tried 2 times"));
  EXPECT_FALSE(project.Has("x"));
}

TEST_F(CodeTest, M4ARepeatedCallIsStopped) {
  Script(std::vector(20, ReadFileAnswer("a.txt")));

  const Json result = Prompt("Go");

  EXPECT_EQ(result["stop_reason"], "repeating");
  EXPECT_THAT(TextMember(result, "error"), HasSubstr("5 times: read_file a.txt"));
  Script({});
  EXPECT_THAT(Code({"--continue"}), Exits(0));
}

// The server refuses a request whose calls lack results, or whose reasoning is not as it sent it.
TEST_F(CodeTest, M2AndM3AfterAKillInMidTurnItCarriesOnInEveryFormat) {
  project.UseModels(models, absl::StrCat("  google: {base_url: '", models.gemini_url(),
                                         "', api_key: ", kProviderKey, "}\n"));
  for (const char* model :
       {"claude-haiku-4-5", "gpt-4.1", "openai/responses/gpt-5", "gemini-2.5-pro"}) {
    Must(RemoveTree(project.folder() / "count"));
    Script({Together({ReadFileAnswer("a.txt"), ShellAnswer("echo once >> count; sleep 600"),
                      WriteFileAnswer("never", "x")})});
    Running agent = project.StartSnodo({"code", "-p", "Go", "--autonomous", "-m", model});
    WaitUntil("the command runs",
              [&] { return project.Has("count") && !project.Read("count").empty(); });
    EXPECT_THAT(Code({"--continue"}).err, HasSubstr("is open in another"));
    agent.process.Signal(SIGKILL);
    agent.process.Wait();
    const Path log = LastLog();
    Must(WriteFile(log, Contents(log) + R"({"kind":"tool_res)"));

    const Ran resumed =
        Code({"--continue", "--autonomous", "-m", model, "--output-format", "stream-json"});

    EXPECT_THAT(resumed, Exits(0)) << model;
    EXPECT_THAT(resumed.out, HasSubstr(R"("kind":"text")")) << model;
    EXPECT_EQ(LastCall().turn, 1) << model;
    EXPECT_THAT(LastCall().last_results, AllOf(HasSubstr("one\ntwo"), HasSubstr("interrupted")));
    EXPECT_EQ(project.Read("count"), "once\n");
    EXPECT_FALSE(project.Has("never"));
    Json parent;
    for (const Json& event : JsonLines(Contents(log))) {
      EXPECT_EQ(event["parent"], std::exchange(parent, event["id"]));
      EXPECT_THAT(
          TextMember(event, "id"),
          MatchesRegex("[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"));
    }
  }
  // Another model gets a transcript, since it cannot take the first one's reasoning.
  EXPECT_EQ(Prompt("And now?", {"--resume", LastLog().stem()})["exit_code"], 0);
  EXPECT_EQ(LastCall().turn, 0);
  EXPECT_THAT(LastCall().text, AllOf(HasSubstr("one\ntwo"), HasSubstr("And now?")));
}

TEST_F(CodeTest, ConversationsAreRegisteredListedShownAndSummed) {
  Script({ShellAnswer("touch started; sleep 600")});
  Running agent = project.StartSnodo({"code", "-p", "Wait a while", "--autonomous"});
  WaitUntil("the command runs", [&] { return project.Has("started"); });
  const auto listed = [&] { return Code({"sessions", "list", "--json"}).json()["sessions"][0]; };
  const std::string id = listed()["id"];
  EXPECT_EQ(listed()["state"], "running");
  agent.process.Signal(SIGKILL);
  agent.process.Wait();
  fs::last_write_time(sno() / "sessions" / (id + ".json"),
                      fs::file_time_type::clock::now() - std::chrono::seconds(31));
  EXPECT_EQ(listed()["state"], "stale");

  Prompt("Never mind", {"--resume", id.substr(28)});

  EXPECT_EQ(listed()["state"], "ended");
  EXPECT_EQ(LastLog().parent_path().parent_path(), sno() / "projects");
  EXPECT_THAT(Code({"sessions", "list"}).out, HasSubstr("Wait a while"));
  EXPECT_THAT(Code({"sessions", "show", id}).out,
              AllOf(HasSubstr("* shell touch"), HasSubstr("> Never mind\nDone.")));
  const Json stats = Code({"stats", "--json"}).json();
  EXPECT_EQ(stats["models"]["claude-haiku-4-5"]["usage"]["output_tokens"], 40);
  EXPECT_EQ(stats["tool_calls"]["shell"], 1);
  EXPECT_THAT(Code({"sessions", "show", "zz"}), Exits(1));
}

TEST_F(CodeTest, NearTheContextLimitTheWeakModelSummarisesAndItGoesOn) {
  WriteSno({{"config.toml",
             "[agent]\nactive = 'p'\n[profiles.p]\nweak_model = 'openai/gpt-4.1-nano'\n"}});
  ModelAnswer full = ReadFileAnswer("a.txt");
  full.prompt_tokens = 170'000;
  models.Script([&, sent = std::make_shared<bool>()](const ModelCall& call) -> ModelAnswer {
    if (call.model == "gpt-4.1-nano")
      return {.text = call.system.starts_with("You name") ? "docs: Read a file" : "It was read."};
    return std::exchange(*sent, true) ? ModelAnswer{.text = "Done."} : full;
  });

  EXPECT_EQ(Prompt("Read it, please")["result"], "Done.");

  const ModelCall after = models.calls(ModelCall::Role::kCoder).back();
  EXPECT_EQ(after.turn, 0);
  EXPECT_THAT(after.text, AllOf(HasSubstr("It was read."), HasSubstr("Read it, please"),
                                Not(HasSubstr("one\ntwo"))));
  EXPECT_THAT(models.calls()[1].text, HasSubstr("one\ntwo"));
  EXPECT_THAT(Contents(LastLog()), HasSubstr(R"({"kind":"summary")"));
  EXPECT_THAT(Code({"sessions", "list"}).out, HasSubstr("Read a file"));
}

TEST_F(CodeTest, EachBudgetWarnsOnceAtEachMarkAndStopsWithTheWorkKept) {
  models.Script(
      [](const ModelCall& call) { return WriteFileAnswer("count", absl::StrCat(call.turn + 1)); });
  WriteSno({{"config.toml", "[budget]\nturns = 100\n"}});
  // A call is 120 tokens.
  for (const auto& [flag, limit, reason] : {std::tuple("--max-turns", "20", "max_turns"),
                                            {"--max-tokens", "2400", "max_tokens"},
                                            {"--max-tool-calls", "20", "max_tool_calls"}}) {
    const Json result = Prompt("Go", {"--mode", "auto-edits", "--quiet", flag, limit});
    EXPECT_EQ(result["stop_reason"], reason);
    EXPECT_EQ(result["exit_code"], 1);
    EXPECT_THAT(
        TextMember(result, "progress"),
        MatchesRegex(
            "Warning: 70% [^\n]*\nWarning: 85% [^\n]*\nWarning: 90% [^\n]*\nStopped: [^\n]*\n"));
    EXPECT_EQ(project.Read("count"), "20");
  }
  WriteSno({{"config.toml", ""}});
  EXPECT_EQ(Prompt("Go", {"--mode", "auto-edits"})["turns"], 25);
  WriteSno({{"config.toml", "[budget]\ncost = 0.0005\n"}});
  EXPECT_EQ(Prompt("Go")["stop_reason"], "max_cost");
  EXPECT_THAT(TextMember(Prompt("Go", {"-m", "claude-unpriced"}), "error"),
              HasSubstr("price of claude-unpriced is not known"));
  Script({ShellAnswer("sleep 600")});
  EXPECT_EQ(Prompt("Go", {"--autonomous", "--max-seconds", "1"})["stop_reason"], "max_seconds");
}

TEST_F(CodeTest, AWorktreeLeavesTheUsersTreeAloneAndCanBeResumedAndSubmitted) {
  project.Govern({});
  const std::string head = project.Head();
  Script({ShellAnswer("git log -1 --format=%s > seen")});

  const Json result = Prompt("Fix the crash in the parser", {"--worktree", "--autonomous"});

  const std::string branch = result["worktree"]["branch"];
  EXPECT_THAT(branch, MatchesRegex("sno/fix-the-crash-in-the-parser-[0-9a-z]{8}"));
  EXPECT_EQ(Path(TextMember(result["worktree"], "path")).parent_path(), sno() / "worktrees");
  EXPECT_EQ(project.Git({"show", branch + ":seen"}), "By hand");
  EXPECT_EQ(project.Git({"status", "--short"}), "");
  EXPECT_EQ(project.Head(), head);
  for (const char* text : {"second", "third"}) {
    Script({WriteFileAnswer("seen", text)});
    const Json submitted = Prompt("More", {"--continue", "--mode", "auto-edits", "--submit"});
    EXPECT_EQ(submitted["submission"]["state"], "landed") << submitted;
    EXPECT_EQ(project.Read("seen"), text);
  }
  for (const auto& [prompt, type] : Files{{"Add a flag that fixes the width", "feat"},
                                          {"Rename it", "refactor"},
                                          {"Update the README", "docs"},
                                          {"Add tests for it", "test"},
                                          {"Bump re2", "chore"}})
    EXPECT_THAT(TextMember(Prompt(prompt, {"--worktree"})["worktree"], "branch"),
                StartsWith("sno/" + type + "-"));
}

TEST_F(CodeTest, APipelineRunsItsStagesAndParallelEditsShareNoTree) {
  const auto pipeline = [&](const std::string& last) {
    WriteFiles(
        machine.root(),
        {{"p.toml",
          "[[stages]]\n[[stages.tasks]]\nprompt = 'write first'\n[[stages]]\nparallel = true\n"
          "[[stages.tasks]]\nprompt = 'write left'\n[[stages.tasks]]\nprompt = 'write " +
              last +
              "'\n[[stages]]\n[[stages.tasks]]\nname = 'review'\nmode = 'plan'\nprompt = 'write "
              "no'\n"}});
    return Words{"code", "pipeline", "--from", machine.root() / "p.toml"};
  };
  std::atomic<int> together = 0;
  models.Script([&](const ModelCall& call) -> ModelAnswer {
    std::string name;
    RE2::PartialMatch(call.text, R"(write (\w+))", &name);
    if (call.turn > 0) return {.text = "Wrote " + name};
    if ((name == "left" || name == "right") && ++together < 2)
      WaitUntil("both run", [&] { return together >= 2; });
    return WriteFileAnswer(name, call.system);
  });
  Words dry = pipeline("right");
  dry.emplace_back("--dry-run");
  EXPECT_EQ(project.Snodo(dry).out, "p: 3 stages, 4 tasks\n");
  EXPECT_THAT(models.calls(), IsEmpty());

  const Json result = project.Payload(pipeline("right"));

  ASSERT_EQ(result["exit_code"], 0) << result;
  const std::string branch = result["worktree"]["branch"];
  EXPECT_EQ(project.Git({"diff", "--name-only", "HEAD", branch}), "first\nleft\nright");
  // Each holds its system prompt, which names its tree.
  EXPECT_NE(project.Git({"show", branch + ":left"}), project.Git({"show", branch + ":right"}));
  EXPECT_THAT(LastCall().text, HasSubstr("Wrote left"));
  EXPECT_EQ(project.Git({"status", "--short"}), "");

  const Json clash = project.Payload(pipeline("left"));
  EXPECT_THAT(TextMember(clash, "error"),
              HasSubstr("conflicts with another task of its stage, in left"));
  EXPECT_EQ(clash["results"][3]["stop_reason"], "skipped");
  WriteFiles(machine.root(), {{"p.toml", "[[stages]]\nparalel = true\n"}});
  EXPECT_THAT(project.Snodo(dry).err, AllOf(HasSubstr("p.toml:2:1"), HasSubstr("parallel")));
}

}  // namespace
}  // namespace snodo::test
