// The everyday commands, each with its flags.
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <pty.h>
#include <sys/stat.h>

#include <atomic>
#include <csignal>

#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

using CommandTest = EndToEnd;

TEST_F(CommandTest, HelpVersionAndMistakes) {
  EXPECT_THAT(project.Snodo({"--version"}).out, ::testing::MatchesRegex("snodo [0-9.]+\n"));
  EXPECT_THAT(project.Snodo({"task"}).out, AllOf(HasSubstr("abandon"), HasSubstr("snodo task")));
  EXPECT_THAT(project.Snodo({}).out, AllOf(HasSubstr("authorize"), Not(HasSubstr("supervise"))));
  EXPECT_THAT(project.Snodo({"stauts"}).err, HasSubstr("Did you mean `snodo status`?"));
  EXPECT_THAT(project.Snodo({"task", "list", "--limit", "many"}), Exits(2));
  EXPECT_EQ(project.Payload({"task", "show"})["exit_code"], 2);

  const Json outside = project.Payload({"status"});
  EXPECT_EQ(outside["schema"], "snodo.status.v1");
  EXPECT_EQ(outside["ok"], false);
  EXPECT_THAT(TextMember(outside, "error"), HasSubstr("snodo init"));
  EXPECT_FALSE(Exists(machine.snodo_home()));
}

TEST_F(CommandTest, InitAsksRefusesAndOverwritesOnlyWhenTold) {
  project.Git({"remote", "add", "origin", "https://user:token@Example.com/Team/Shop.git"});
  EXPECT_THAT(project.Snodo({"init"}), Exits(2));
  EXPECT_THAT(project.Snodo({"init", "-y", "-t", "nonsense"}).err, HasSubstr("bugfix-surgeon"));
  EXPECT_THAT(project.Snodo({"init", "-y", "--mode", "boss"}).err,
              HasSubstr("producer, reviewer, planner"));
  EXPECT_THAT(machine.Run(machine.SnodoWords({"init", "-y"}), machine.environment["HOME"]).err,
              HasSubstr("home folder"));
  EXPECT_THAT(machine.Run(machine.SnodoWords({"init", "-y"}), machine.root()).err,
              HasSubstr("git init"));
  EXPECT_FALSE(project.Has(".snodo"));

  EXPECT_EQ(project.Payload(
                {"init", "--no-input", "-m", "planner", "-c", "echo \"a: b\" # c"})["project_id"],
            "example.com/team/shop");
  EXPECT_EQ(project.Git({"status", "--short", "--untracked-files"}),
            "?? .snodo/.gitignore\n?? .snodo/protocol.yml");
  EXPECT_EQ(project.Payload({"status"})["mode"], "planner");
  EXPECT_THAT(project.Snodo({"init", "-y"}).err, HasSubstr("--force"));
  EXPECT_THAT(project.Snodo({"init", "-y", "--force", "-t", "Solo"}), Exits(0));
  EXPECT_EQ(project.Payload({"status"})["protocol"]["id"], "solo");
}

TEST_F(CommandTest, InitOnATerminalOffersPickers) {
  int terminal = -1;
  int inner = -1;
  ASSERT_EQ(openpty(&terminal, &inner, nullptr, nullptr, nullptr), 0);
  const Fd ours(terminal);
  const Fd theirs(inner);
  Must(WriteAll(terminal, "y\ngreenfield\n4\n"));

  const Ran ran =
      machine.Run({"sh", "-c", absl::StrCat("\"$0\" init < ", ttyname(inner)), machine.snodo[0]},
                  project.folder());

  EXPECT_THAT(ran, Exits(0));
  EXPECT_THAT(ran.all(), AllOf(HasSubstr("Do you trust"), HasSubstr("`greenfield`"),
                               HasSubstr("Mode: build")));
}

TEST_F(CommandTest, ProtocolValidateReportsFindingsWithoutAController) {
  project.Write({{".snodo/protocol.yml", ScriptProtocol().Yaml()},
                 {"bad.yml", ScriptProtocol().Yaml() + "protected_path: [x]\n"}});

  EXPECT_THAT(project.Snodo({"protocol", "validate"}).out, HasSubstr("is valid"));
  const Ran bad = project.Snodo({"protocol", "validate", "bad.yml"});

  EXPECT_THAT(bad, Exits(1));
  EXPECT_THAT(bad.out, HasSubstr("bad.yml:18:1: error: unknown key `protected_path` in the "
                                 "protocol; did you mean `protected_paths`?"));
  EXPECT_EQ(project.Payload({"protocol", "validate", "bad.yml"})["findings"][0]["line"], 18);
  EXPECT_THAT(project.Snodo({"run", "x", "--protocol", "bad.yml"}).err, HasSubstr("bad.yml:18:1"));
  EXPECT_FALSE(Exists(machine.snodo_home()));
}

TEST_F(CommandTest, ConfigKeepsCommentsAndMasksKeys) {
  const Path file = machine.snodo_home() / "config.yml";
  WriteFiles(machine.snodo_home(), {{"config.yml", "# Mine\nother_tool: {keep: this}\n"}});

  EXPECT_THAT(
      project.Snodo({"config", "add", "OpenAI", "-"}, std::string(kProviderKey) + "\r\n").out,
      HasSubstr("****4217"));
  EXPECT_THAT(project.Snodo({"config", "set", "llm.coder.max_tokens", "900"}), Exits(0));
  EXPECT_THAT(project.Snodo({"config", "set", "llm.coder.max_tokens", "lots"}), Exits(1));
  EXPECT_THAT(project.Snodo({"config", "get", "llm.coder.max_token"}).err,
              HasSubstr("did you mean `llm.coder.max_tokens`"));

  EXPECT_EQ(project.Snodo({"config", "get", "llm.coder.max_tokens"}).out, "900\n");
  EXPECT_EQ(project.Payload({"config", "show"})["settings"]["providers.openai.api_key"],
            "****4217");
  EXPECT_THAT(Contents(file),
              AllOf(StartsWith("# Mine\nother_tool: {keep: this}\n"), HasSubstr(kProviderKey)));
  EXPECT_EQ(std::filesystem::status(file).permissions(), std::filesystem::perms(0600));
  EXPECT_THAT(project.Snodo({"config", "remove", "openai"}), Exits(0));
  EXPECT_THAT(project.Snodo({"config", "remove", "openai"}), Exits(1));
  EXPECT_THAT(Contents(file), Not(HasSubstr(kProviderKey)));
}

TEST_F(CommandTest, AuditExportVerifiesAsAFileAndTamperingShows) {
  project.Govern({});
  project.RunTask("touch x");
  const std::string log = project.Snodo({"audit", "export"}).out;
  project.Write(
      {{"good.log", log}, {"bad.log", absl::StrReplaceAll(log, {{"touch x", "touch y"}})}});
  EXPECT_EQ(project.Payload({"audit", "export"})["events"].size(),
            project.Payload({"audit", "verify"})["event_count"]);

  machine.Sql("DELETE FROM audit_events WHERE sequence = (SELECT max(sequence) FROM audit_events)");
  EXPECT_EQ(project.Payload({"audit", "verify"})["reason"], "sequence_gap");
  EXPECT_THAT(project.Snodo({"run", "touch z"}).err, HasSubstr("audit chain has been altered"));
  ASSERT_EQ(project.Payload({"down"})["was_running"], true);

  EXPECT_THAT(project.Snodo({"audit", "verify", "--file", "good.log"}), Exits(0));
  EXPECT_EQ(project.Payload({"audit", "verify", "--file", "bad.log"})["reason"],
            "event_hash_mismatch");
  EXPECT_THAT(project.Snodo({"audit", "verify", "--file", "bad.log"}), Exits(1));
  EXPECT_THAT(project.Snodo({"audit", "verify", "--file", "absent.log"}), Exits(4));
  EXPECT_EQ(project.Payload({"down"})["was_running"], false);
}

TEST_F(CommandTest, TheStackStartsUnderALongOddHomeAndStopsWhenIdle) {
  machine.environment["SNODO_HOME"] = machine.root() / ("a, b " + std::string(150, 'c'));
  machine.environment["SNODO_IDLE_TIME"] = "2s";
  project.Govern({});
  EXPECT_THAT(project.RunTask("touch x"), EndsAs("landed"));

  WaitUntil("the stack has stopped", [&] {
    return LockFile(machine.snodo_home() / "stack/supervisor.lock", /*wait=*/false).ok();
  });

  EXPECT_EQ(project.Payload({"status"})["last_run"]["outcome"], "landed");
  EXPECT_THAT(project.Snodo({"status", "--metrics"}).out,
              HasSubstr("snodo_rpc_seconds_count{code=\"OK\",method=\"OpenProject\"}"));
}

TEST_F(CommandTest, ABackgroundJobCanBeFollowedWaitedForAndAccountedFor) {
  project.Init("solo", {}, "true");
  project.UseModels(models);
  std::atomic<bool> release = false;
  models.Script([&](const ModelCall& call) {
    if (call.role == ModelCall::Role::kCoder) WaitUntil("released", [&] { return release.load(); });
    return CoderDoes({WriteFileAnswer("file", "x")})(call);
  });
  const Ran submitted = project.Snodo({"run", "-", "-b"}, "\xEF\xBB\xBFWrite a file\r\n");
  ASSERT_THAT(submitted.out, ::testing::MatchesRegex("Job submitted: j_[0-9a-f]{12}\n"));
  const std::string job = submitted.out.substr(15, 14);

  EXPECT_EQ(project.Payload({"job", "status", job.substr(0, 8)})["status"], "running");
  EXPECT_EQ(project.Payload({"task", "show", job})["watch"], "snodo logs " + job + " --watch");
  EXPECT_THAT(project.Snodo({"job", "wait", job, "--timeout", "1"}).err,
              HasSubstr("still running"));
  Running detached = project.StartSnodo({"logs", job, "-w"});
  Running watching = project.StartSnodo({"job", "logs", job, "--watch", "-v"});
  WaitUntil("it is watched", [&] { return absl::StrContains(detached.output(), "Coding with"); });
  detached.process.Signal(SIGINT);
  EXPECT_EQ(detached.process.Wait(), 130);
  release = true;

  EXPECT_THAT(project.Snodo({"job", "wait", job}), Exits(0));
  EXPECT_EQ(watching.process.Wait(), 0);
  EXPECT_THAT(watching.output(),
              ::testing::ContainsRegex("[0-9:.]{12} +write_file file\n.*Landed"));
  EXPECT_TRUE(project.Has("file"));
  EXPECT_THAT(project.Snodo({"logs", job, "--tail", "1"}).out, StartsWith("Landed"));
  EXPECT_EQ(project.Snodo({"job", "logs", job, "--stream", "stderr"}).out, "");
  EXPECT_EQ(project.Payload({"logs", job})["totals"]["output_tokens"], 140);
  EXPECT_EQ(project.Payload({"job", "list"})["jobs"][0]["title"], "Write a file");
  const Json usage = project.Payload({"meta", job})["usage"];
  EXPECT_EQ(usage["by_role"]["coder"]["prompt_tokens"], 200);
  EXPECT_EQ(usage["cost"], nullptr);
  EXPECT_THAT(project.Snodo({"meta", job}).out, HasSubstr("partial (7 calls with no price)"));
  EXPECT_THAT(project.Snodo({"runs"}).out,
              AllOf(HasSubstr(job), HasSubstr("700 in, 140 out"), HasSubstr("landed")));
}

TEST_F(CommandTest, SessionsGroupTasksAndCanBeResumedAndPruned) {
  std::string yaml = ScriptProtocol().Yaml();
  yaml.insert(yaml.find("validators:\n"),
              "  - {mode_id: reviewer, name: R, tools: [edit], validators: [admit]}\n");
  project.Commit({{".snodo/protocol.yml", yaml}, {"check.sh", "test -e ready\n"}});
  const Json blocked = project.RunTask("touch x");
  const std::string session = project.Payload({"status"})["active_session"];
  EXPECT_THAT(session, ::testing::MatchesRegex("sess_[0-9]{8}_work_[0-9a-f]{6}"));
  EXPECT_EQ(project.Payload({"session", "show", session})["checkpoint"]["current_task"],
            blocked["task_id"]);
  project.Snodo({"mode", "change", "reviewer"});
  project.RunTask("anything", {"--mock"});
  const auto listed = [&](Words flags) {
    flags.insert(flags.begin(), {"session", "list"});
    return project.Payload(flags)["sessions"];
  };

  EXPECT_THAT(listed({"--project", "."}), SizeIs(2));
  EXPECT_THAT(TextMember(listed({"--status", "active"}).at(0), "session_id"), HasSubstr("_rev_"));
  EXPECT_EQ(listed({"--mode", "work"}).at(0)["status"], "inactive");
  EXPECT_EQ(project.RunTask("touch ready", {"--resume", session})["current_mode"], "work");
  project.Write({{"y", "in the way"}});
  const Json unmerged = project.RunTask("touch y", {"--resume", session});
  Must(RemoveTree(project.folder() / "y"));
  const Json resumed = project.Payload({"run", "--resume", session});
  EXPECT_THAT(resumed, EndsAs("landed"));
  EXPECT_EQ(resumed["task_id"], unmerged["task_id"]);

  EXPECT_THAT(project.Payload({"session", "prune"})["deleted"], IsEmpty());
  EXPECT_THAT(project.Snodo({"session", "delete", session}), Exits(0));
  EXPECT_THAT(project.Snodo({"run", "x", "--resume", session}).err, HasSubstr("no session"));
  EXPECT_THAT(project.Payload({"session", "prune", "--days", "0"})["deleted"], SizeIs(1));
}

TEST_F(CommandTest, AnAgentsMemoryReachesLaterCodersUntilItIsRotatedOrReset) {
  project.Init("solo", {}, "true");
  project.UseModels(models);
  models.Script(CoderDoes({ShellAnswer("echo x >> ledger")}));
  const auto told = [&](const std::string& spec) {
    project.RunTask(spec);
    return models.calls(ModelCall::Role::kCoder).back().text;
  };
  const auto memory = [&] { return project.Payload({"agent", "memory", "project:producer"}); };
  told("Open the ledger");

  EXPECT_THAT(told("Second"), HasSubstr("Task: Open the ledger\nOutcome: landed\nFiles: ledger"));
  EXPECT_EQ(project.Payload({"agent", "list"})["agents"][0]["task_count"], 2);
  const Json thread = memory()["thread_id"];
  EXPECT_NE(project.Payload({"agent", "rotate", "project:producer"})["thread_id"], thread);
  EXPECT_THAT(told("Third"), Not(HasSubstr("Open the ledger")));
  EXPECT_EQ(memory()["checkpoint_count"], 3);
  EXPECT_THAT(project.Snodo({"agent", "reset", "project:producer"}), Exits(0));
  EXPECT_EQ(memory()["checkpoint_count"], 0);
}

TEST_F(CommandTest, TasksCanBeShownReviewedReportedAndCompletedByHand) {
  project.Govern({});
  const std::string good = project.RunTask("seq 400 > numbers")["task_id"];
  const std::string bad = project.RunTask("echo false > check.sh")["task_id"];

  EXPECT_THAT(project.Payload({"task", "list", "--limit", "1"})["tasks"], SizeIs(1));
  EXPECT_EQ(
      project.Payload({"task", "show", bad})["failure"]["failed_validators"][0]["validator_id"],
      "tests");
  EXPECT_THAT(project.Snodo({"task", "show", good, "--diff"}).out,
              AllOf(HasSubstr("\n+200\n"), HasSubstr("105 more lines")));
  EXPECT_THAT(project.Snodo({"task", "show", good, "--diff", "--max-diff-lines", "0"}).out,
              HasSubstr("\n+400\n"));
  EXPECT_THAT(project.Payload({"task", "review", "--pending"})["tasks"], SizeIs(1));
  EXPECT_THAT(project.Snodo({"task", "review", bad, "accepted"}), Exits(1));
  EXPECT_THAT(project.Snodo({"task", "review", good, "Accepted", "--notes", "Neat"}), Exits(0));
  EXPECT_THAT(project.Payload({"task", "review", "--pending"})["tasks"], IsEmpty());
  EXPECT_EQ(project.Events("task_reviewed").at(0)["notes"], "Neat");
  const Json report = project.Payload({"task", "report", "--days", "1"});
  EXPECT_EQ(report["block_rate"], 0.5);
  EXPECT_EQ(report["acceptance_rate"], 1.0);
  EXPECT_THAT(project.Snodo({"task", "review", "--report"}).out,
              HasSubstr("Objections from tests: 1 blocker"));

  EXPECT_THAT(project.Snodo({"task", "complete", bad, "--by", "a colleague", "--notes", "By hand"}),
              Exits(0));
  EXPECT_EQ(project.Events("task_completed_by_hand").at(0)["judged"], false);
  EXPECT_EQ(project.Read("check.sh"), "true\n");
}

TEST_F(CommandTest, ListingsAndLogsShowOnlyWhatIsAskedFor) {
  project.Govern({}, {{"check.sh", "test ! -e bad\n"}});
  project.RunTask("touch one");
  project.RunTask("touch two");
  const Json bad = project.RunTask("touch bad");

  EXPECT_THAT(project.Payload({"job", "list", "--limit", "2"})["jobs"], SizeIs(2));
  EXPECT_THAT(project.Payload({"runs", "--limit", "2"})["runs"], SizeIs(2));
  EXPECT_THAT(project.Payload({"task", "review", "--pending", "--limit", "1"})["tasks"], SizeIs(1));
  EXPECT_THAT(project.Payload({"job", "logs", bad["job_id"], "--tail", "1"})["lines"], SizeIs(1));
  EXPECT_THAT(project.Snodo({"logs", bad["job_id"], "--stream", "stderr"}).out,
              AllOf(HasSubstr("blocker tests"), Not(HasSubstr("pass admit"))));
  project.Snodo({"task", "complete", bad["task_id"], "--who", "a colleague"});
  EXPECT_EQ(project.Events("task_completed_by_hand").at(0)["completed_by"], "a colleague");
}

TEST_F(CommandTest, AbandonAndPruneDeleteOnlyTheTasksOwnBranches) {
  project.Govern({.execution = "branch_prefix: bots"});
  const Json one = project.RunTask("touch one");
  const Json two = project.RunTask("touch two");
  const Json adopted = project.RunTask("touch three");
  project.Git({"switch", "--quiet", adopted["branch"]});
  project.Commit({{"mine", ""}});
  project.Git({"switch", "--quiet", "main"});
  const auto branches = [&] {
    return project.Git({"for-each-ref", "--format=%(refname:short)", "refs/heads/bots"});
  };

  EXPECT_THAT(project.Snodo({"task", "abandon", one["task_id"]}), Exits(0));
  EXPECT_THAT(branches(), AllOf(Not(HasSubstr(TextMember(one, "branch"))),
                                HasSubstr(TextMember(two, "branch"))));
  EXPECT_THAT(project.Snodo({"task", "prune"}).out, HasSubstr("No task is stale"));
  EXPECT_THAT(project.Snodo({"task", "prune", "--stale-days", "0"}), Exits(1));
  EXPECT_THAT(project.Snodo({"task", "prune", "--days", "0", "--yes"}).out,
              HasSubstr("commits that are not the task's"));

  EXPECT_EQ(branches(), TextMember(adopted, "branch"));
}

TEST_F(CommandTest, CompletionWorksInBash) {
  machine.environment["SHELL"] = "/bin/bash";
  machine.environment["PATH"] += ":" + Path(machine.snodo[0]).parent_path().native();
  const std::string script = project.Payload({"--install-completion"})["path"];
  const auto complete = [&](const std::string& line) {
    return machine
        .Run({"bash", "-c",
              R"(. "$0"; COMP_LINE=$1 COMP_POINT=${#1}; _snodo; echo "${COMPREPLY[*]}")", script,
              line},
             project.folder())
        .out;
  };

  EXPECT_EQ(project.Snodo({"--show-completion"}).out, Contents(script));
  EXPECT_EQ(complete("snodo au"), "authorize audit\n");
  EXPECT_EQ(complete("snodo task p"), "pull prune\n");
  EXPECT_EQ(complete("snodo run --re"), "--retry --replace-spec --resume\n");
  EXPECT_EQ(complete("snodo init -t s"), "solo\n");
}

}  // namespace
}  // namespace snodo::test
