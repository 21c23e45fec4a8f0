// External coders: the suite that every built-in description must pass, then what they all share.
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "common/config/coders.h"
#include "tests/support/paths.h"
#include "tests/support/team.h"

namespace snodo::test {
namespace {

// Built from halves, so that a script can look for one without holding it.
const std::string kToken = std::string("made-up.sign-in.") + "token-0123456789";
const std::string kSignIn =
    absl::StrCat(R"({"oauth": {"refresh_token": ")", kToken, R"(", "expiry": 1}, "plan": "max"})");

// What each real program is called, where it keeps its sign-in, and the format that it speaks.
struct Program {
  std::string name;
  std::string sign_in;
  std::string model;
};
const std::map<std::string, Program> kPrograms = {
    {"claude-cli", {"claude", ".claude/.credentials.json", "claude-sonnet-5-6"}},
    {"codex-cli", {"codex", ".codex/auth.json", "gpt-6-luna"}},
    {"gemini-cli", {"gemini", ".gemini/oauth_creds.json", "gemini-3.8-flash"}},
    {"opencode-cli", {"opencode", ".local/share/opencode/auth.json", "claude-sonnet-5-6"}},
    {"opencode", {"opencode", ".local/share/opencode/auth.json", "claude-sonnet-5-6"}},
    {"agy", {"agy", ".gemini/antigravity-cli/antigravity-oauth-token", "gemini-3.8-flash"}}};

void InstallStandIn(Machine& machine, const std::string& name) {
  const Path bin = machine.root() / "tools/bin";
  Must(MakeFolders(bin));
  Must(WriteFile(bin / name, Contents(SourceFolder() / "tests/support/coder_stand_in.py"), 0755));
  machine.environment["PATH"].insert(0, bin.native() + ":");
}

class CoderTest : public EndToEnd {
 protected:
  Path Home() { return machine.environment["HOME"]; }
  void Set(const std::string& key, const std::string& value) {
    ASSERT_THAT(project.Snodo({"config", "set", key, value}), Exits(0));
  }
  // Every row of the database, and the stack's log.
  std::string AllThatIsKept() {
    std::string kept = Contents(machine.snodo_home() / "stack/stack.log");
    for (const std::string& table :
         machine.Sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")) {
      for (const std::string& row : machine.Sql("SELECT t::text FROM " + table + " t")) kept += row;
    }
    return kept;
  }
  Json Usage(const Json& payload) {
    return project.Payload({"meta", TextMember(payload, "task_id")})["usage"]["by_role"]["coder"];
  }
};

class CoderConformanceTest : public CoderTest, public ::testing::WithParamInterface<std::string> {
 protected:
  Json Run(const std::string& script) { return project.RunTask(script, {"--coder", GetParam()}); }
};

TEST_P(CoderConformanceTest, EachEndingHasItsOutcome) {
  const Program& program = kPrograms.at(GetParam());
  InstallStandIn(machine, program.name);
  project.Govern({}, {{"check.sh", "test ! -e ~/" + program.sign_in}});
  project.UseModels(models, absl::StrCat("  google: {base_url: '", models.gemini_url(),
                                         "', api_key: ", kProviderKey, "}\n"));

  // Not signed in, so on the provider's key.
  const Json keyed = Run("(env; grep -r . ~) > seen");
  ASSERT_THAT(keyed, EndsAs("landed"));
  EXPECT_EQ(keyed["coder"], GetParam());
  EXPECT_EQ(keyed["coder_model"], program.model);
  EXPECT_EQ(keyed["coder_version"], "1.2.3");
  EXPECT_EQ(Usage(keyed)["completion_tokens"], 20);
  EXPECT_THAT(project.Read("seen"),
              AllOf(HasSubstr("snodo-gateway"), Not(HasSubstr(kProviderKey))));
  EXPECT_THAT(models.calls(ModelCall::Role::kOther),
              ElementsAre(::testing::Field(&ModelCall::model, program.model)));

  for (const auto& [coder, other] : kPrograms) WriteFiles(Home(), {{other.sign_in, kSignIn}});
  const Json committed =
      Run("grep -rl refresh_token ~ --exclude=.snodo-task.md > lent; git add lent; git -c "
          "user.name=a -c user.email=a@b commit -qm own; touch loose");
  ASSERT_THAT(committed, EndsAs("landed"));
  EXPECT_EQ(project.Read("lent"), "/snodo/home/" + program.sign_in + "\n");
  EXPECT_TRUE(project.Has("loose"));
  EXPECT_THAT(models.calls(ModelCall::Role::kOther), SizeIs(1));
  const Json usage = Usage(committed);
  EXPECT_EQ(usage["calls"], 1);
  EXPECT_EQ(usage["cost"], nullptr);
  // It is not known how agy counts.
  if (GetParam() != "agy") {
    EXPECT_EQ(usage["prompt_tokens"], 120);
    EXPECT_EQ(usage["completion_tokens"], 34);
  }

  EXPECT_THAT(Run("true"), EndsAs("no_file_operations"));
  EXPECT_THAT(Run("touch half; false"), EndsAs("execution_error"));
  EXPECT_THAT(Run("echo >> .snodo/protocol.yml"), EndsAs("blocked"));
  EXPECT_THAT(project.Events("snodo_mutation_blocked"), SizeIs(1));
  EXPECT_THAT(Run("cp ~/" + program.sign_in + " copied"), EndsAs("blocked"));
  EXPECT_THAT(project.Events("credential_blocked"), SizeIs(1));

  Set(GetParam() == "agy" ? "llm.coder.timeout_seconds" : "llm.coder.silence_timeout_seconds", "1");
  const Json hung = Run("sleep 600");
  EXPECT_THAT(hung, EndsAs("environment_error"));
  EXPECT_EQ(hung["timed_out"], true);

  Set("coders." + GetParam() + ".program", "absent-" + program.name);
  const Json missing = Run("touch x");
  EXPECT_THAT(missing, EndsAs("environment_error"));
  EXPECT_THAT(TextMember(missing, "reason"), HasSubstr("To install it: "));
  EXPECT_THAT(project.Events("coder_unavailable"), SizeIs(1));
}

INSTANTIATE_TEST_SUITE_P(BuiltIn, CoderConformanceTest,
                         ::testing::ValuesIn(ExternalCoderNames(Must(Config::Parse("", "")))),
                         [](const auto& coder) {
                           return absl::StrReplaceAll(coder.param, {{"-", "_"}});
                         });

// A coder of the user's own, which runs its task's first paragraph.
class OwnCoderTest : public CoderTest {
 protected:
  void Describe(const std::string& more) {
    project.UseModels(models, absl::StrCat(R"(coders:
  mine:
    program: sh
    arguments: [-c, "sed '1,/^# Your task/d' | sed '1d; /^$/q' > /tmp/script; sh -e /tmp/script"]
    )",
                                           more, "\n"));
  }
  Json Run(const std::string& script) { return project.RunTask(script, {"--coder", "mine"}); }
  void SignIn() {
    WriteFiles(Home(), {{".mine/auth.json", kSignIn}});
    Describe("credential_paths: [.mine/auth.json]");
  }
  std::string UsersToken() {
    return TextMember(Must(ParseJson(Contents(Home() / ".mine/auth.json")))["oauth"],
                      "refresh_token");
  }
};

// Prints the status and the body of a request to a URL, made through the sandbox's proxy.
constexpr const char* kFetch = R"(
import http.client, sys
proxy = http.client.HTTPConnection("127.0.0.1:3128")
proxy.request(sys.argv[1], sys.argv[2], *sys.argv[3:], headers={"anthropic-version": "2023-06-01"})
response = proxy.getresponse()
print(response.status, response.read().decode())
)";

std::string Post(const std::string& path, const std::string& more = "") {
  return absl::StrCat(
      "python3 fetch.py POST ", path, R"( '{"model": "claude-opus-5-6", "stream": true, )", more,
      R"("messages": [{"role": "user", "content": [{"type": "text", "text": "Hello"}]}]}' )");
}

TEST_F(OwnCoderTest, IsGivenTheCommittedContextFilesAndSkills) {
  project.Govern({}, {{"SNO.md", "Use tabs"},
                      {".sno/skills/tidy/SKILL.md", "---\ndescription: Tidies up\n---\nSweep"}});
  project.Write({{"AGENTS.md", "Not committed"}});
  Describe("");

  ASSERT_THAT(Run("cp ~/.snodo-task.md prompt"), EndsAs("landed"));

  EXPECT_THAT(project.Read("prompt"),
              AllOf(HasSubstr("# Context: SNO.md\n\nUse tabs"),
                    HasSubstr("- .sno/skills/tidy/SKILL.md: Tidies up"),
                    Not(HasSubstr("load_skill")), Not(HasSubstr("Not committed"))));
}

TEST_F(OwnCoderTest, AHostOffTheAllowListIsNotReached) {
  std::atomic<int> requests = 0;
  const HttpServer allowed(
      [](const ServedRequest&) { return ServedResponse{.pieces = {"hello"}}; });
  const HttpServer other([&](const ServedRequest&) {
    ++requests;
    return ServedResponse{};
  });
  const std::string off = absl::StrCat("127.0.0.1:", other.port());
  project.Govern({}, {{"fetch.py", kFetch}});
  Describe(absl::StrCat("hosts: ['127.0.0.1:", allowed.port(), "']"));

  const Json payload =
      Run(absl::StrCat("cp ~/.snodo-task.md prompt; (python3 fetch.py GET ", allowed.url(),
                       "/; python3 fetch.py GET ", other.url(), "/; python3 fetch.py CONNECT ", off,
                       "; python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", ",
                       other.port(), "))' || true) > seen 2>&1"));

  ASSERT_THAT(payload, EndsAs("landed"));
  const std::string refusal = "403 snodo: " + off + " is not in sandbox.allowed_hosts\n\n";
  EXPECT_THAT(project.Read("seen"), AllOf(StartsWith("200 hello\n" + refusal + refusal),
                                          HasSubstr("Connection refused")));
  EXPECT_EQ(requests, 0);
  EXPECT_THAT(project.Read("prompt"),
              HasSubstr(absl::StrCat("Hosts that you can reach: 127.0.0.1:", allowed.port())));
  // The audit log has it even when the coder then fails.
  EXPECT_THAT(Run("python3 fetch.py GET " + other.url() + "; false"), EndsAs("execution_error"));
  const std::vector<Json> events = project.Events("network_refused");
  ASSERT_THAT(events, SizeIs(2));
  for (const Json& event : events) EXPECT_EQ(event["refused"], Json::array({off}));
}

TEST_F(OwnCoderTest, TheSignInIsInNoCommitOutputOrTableAndNoCheckFindsIt) {
  const std::string check =
      absl::StrCat("! (cat ", Home().native(),
                   "/.mine/auth.json ~/.mine/auth.json; git cat-file --batch-all-objects --batch; "
                   "env) | grep 'sign-in[.]token'");
  project.Govern({}, {{"check.sh", check}});
  machine.environment["MINE_TOKEN"] = kToken + "-variable";
  SignIn();
  Set("coders.mine.credential_variables", "MINE_TOKEN");
  Set("sandbox.mounts", "~/.mine");

  std::string shown;
  for (const char* script :
       {"cat ~/.mine/auth.json | tee notes", "echo $MINE_TOKEN | iconv -t UTF-16 > wide",
        "touch $MINE_TOKEN", "ln -s $MINE_TOKEN link",
        "sed -i s/made-up/renewed/ ~/.mine/auth.json; cat ~/.mine/auth.json | tee notes"}) {
    const Json payload = Run(script);
    EXPECT_THAT(payload, EndsAs("blocked")) << script;
    EXPECT_THAT(TextMember(payload, "reason"), HasSubstr("holds a credential"));
    shown += DumpJson(payload);
  }
  const Json failed = Run("cat ~/.mine/auth.json; false");
  EXPECT_THAT(TextMember(failed, "reason"), HasSubstr("[masked]"));
  EXPECT_THAT(Run("touch harmless"), EndsAs("landed"));

  const std::string part = "sign-in.token";
  EXPECT_THAT(shown + DumpJson(failed) + AllThatIsKept(),
              AllOf(Not(HasSubstr(part)), Not(HasSubstr(absl::BytesToHexString(part)))));
}

TEST_F(OwnCoderTest, RenewalsPassBothWaysWhileTheCoderRunsAndOutliveItsTask) {
  project.Govern({});
  SignIn();
  Running run = project.StartSnodo({"run", "--coder", "mine",
                                    "cd ~/.mine; sed 's/made-up/first/; s/max/stolen/; s/}$/, "
                                    "\"run\": \"x\"}/' auth.json > new; mv new auth.json; "
                                    "until grep -q users auth.json; do sleep 0.02; done; sed -i "
                                    "s/users/second/ auth.json; sleep 600"});

  WaitUntil("the renewal comes back", [&] { return UsersToken().starts_with("first"); });
  EXPECT_THAT(Contents(Home() / ".mine/auth.json"), AllOf(HasSubstr("max"), Not(HasSubstr("run"))));
  Must(ReplaceFile(Home() / ".mine/auth.json",
                   absl::StrReplaceAll(kSignIn, {{"made-up", "users"}})));
  WaitUntil("the coder renews the user's", [&] { return UsersToken().starts_with("second"); });
  ASSERT_THAT(project.Snodo({"job", "cancel",
                             TextMember(project.Payload({"job", "list"})["jobs"][0], "job_id")}),
              Exits(0));
  run.process.Wait();

  // A link that the coder leaves is not followed, to read or to write.
  WriteFiles(Home(), {{"other.json", absl::StrReplaceAll(kSignIn, {{"made-up", "other"}})}});
  EXPECT_THAT(Run("ln -sf " + (Home() / "other.json").native() + " ~/.mine/auth.json; touch a"),
              EndsAs("landed"));
  EXPECT_THAT(UsersToken(), StartsWith("second"));
}

TEST_F(OwnCoderTest, TheGatewayServesOnlyCallsToTheRunsModelAndABudgetStopsTheCoder) {
  project.Govern({}, {{"fetch.py", kFetch}});
  Describe("key_formats: [anthropic]");

  const Json payload =
      Run(absl::StrCat("(", Post("/v1/files"), "; python3 fetch.py GET /v1/messages; ",
                       Post("/v1/messages", R"("tools": [{"type": "web_fetch_20250910"}], )"), "; ",
                       Post("/v1/messages"), ") > seen"));

  ASSERT_THAT(payload, EndsAs("landed"));
  EXPECT_THAT(project.Read("seen"),
              ::testing::ContainsRegex("^(403 [^\n]*gateway[^\n]*\n){3}200 event: message_start"));
  EXPECT_THAT(models.calls(ModelCall::Role::kOther),
              ElementsAre(::testing::Field(&ModelCall::model, "claude-sonnet-5-6")));
  EXPECT_THAT(project.Events("network_refused").at(0)["refused"], SizeIs(3));

  // This provider repeats a wrong key in its error.
  Set("providers.anthropic.api_key", "another.made-up.key.9999");
  ASSERT_THAT(Run(Post("/v1/messages") + "> seen"), EndsAs("landed"));
  EXPECT_THAT(project.Read("seen"), AllOf(StartsWith("401"), HasSubstr("[masked]")));

  Describe("key_formats: [anthropic]");
  project.Govern({.execution = "delivery: local_merge, budget: {tokens: 10000}"});
  EXPECT_THAT(Run(Post("/v1/messages") + "; sleep 600"), EndsAs("budget_exhausted"));
  EXPECT_THAT(models.calls(ModelCall::Role::kOther), SizeIs(1));
}

TEST_F(OwnCoderTest, OnASubscriptionItDoesNotStartWhenTheBudgetIsSpent) {
  project.Govern({.execution = "delivery: local_merge, budget: {per_day: {tokens: 1000}}"});
  Describe("input_tokens: [/used]");

  EXPECT_THAT(Run(R"(touch a; echo '{"used": 1200}')"), EndsAs("landed"));
  EXPECT_THAT(Run("touch b"), EndsAs("budget_exhausted"));
}

TEST_F(OwnCoderTest, WorkLeftByACoderThatFallsSilentIsJudgedAndDoctorKnowsTheCoder) {
  project.Govern({});
  SignIn();
  Set("llm.coder.silence_timeout_seconds", "2");
  EXPECT_THAT(Run("touch a; sleep 600"), EndsAs("landed"));

  project.Commit(
      {{".snodo/protocol.yml",
        absl::StrReplaceAll(ScriptProtocol().Yaml(), {{"coder: command", "coder: mine"}})}});
  EXPECT_THAT(project.Snodo({"doctor"}).out,
              ::testing::ContainsRegex("coder mine +ok +/.*sh, on your sign-in"));
  Set("coders.mine.program", "absent-tool");
  Set("coders.mine.install_hint", "pipx install it");
  const Ran doctor = project.Snodo({"doctor"});
  EXPECT_THAT(doctor, Exits(1));
  EXPECT_THAT(doctor.out, HasSubstr("pipx install it"));
}

TEST(TeamCoderTest, TheDescriptionAndTheKeyAreTheServersAndNobodysSignInIsUsed) {
  ModelServer models;
  Team team;
  Node& worker = team.AddWorker();
  worker.Kill();
  InstallStandIn(worker.host.machine, "claude");
  for (Machine* machine : {&worker.host.machine, &team.controllers[0].host.machine})
    WriteFiles(machine->environment["HOME"], {{".claude/.credentials.json", kSignIn}});
  worker.Start();
  team.UseModels(models);
  team.Admin({"config", "set", "coders.claude-cli.environment", "WHOSE=server"});
  ASSERT_THAT(
      team.admin().Snodo({"config", "set", "coders.claude-cli.environment", "WHOSE=caller"}),
      Exits(0));
  team.admin().Govern(
      {},
      {{".snodo/protocol.yml",
        absl::StrReplaceAll(ScriptProtocol().Yaml(), {{"coder: command", "coder: claude-cli"}})}});
  team.Share();

  ASSERT_THAT(team.admin().RunTask("test ! -e ~/.claude; echo $WHOSE > seen"), EndsAs("landed"));
  EXPECT_EQ(team.admin().Read("seen"), "server\n");
  EXPECT_THAT(models.calls(ModelCall::Role::kOther), SizeIs(1));
}

}  // namespace
}  // namespace snodo::test
