// How `snodo code` is set up: configuration, context, skills, further tools and tracing.
#include "tests/support/code_agent.h"
#include "tests/support/own_network.h"
#include "tests/support/paths.h"

namespace snodo::test {
namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;

using CodeSetupTest = CodeAgent;

ModelAnswer LoadSkill(const std::string& name) { return UseTool("load_skill", {{"name", name}}); }

TEST_F(CodeSetupTest, EachLayerOfConfigurationGivesWayToTheNext) {
  const auto model = [&](Words flags = {}) {
    const Json result = Prompt("x", std::move(flags));
    return result["ok"] == true ? LastCall().model : TextMember(result, "error");
  };
  EXPECT_EQ(model(), "claude-haiku-4-5");
  WriteSno(
      {{"config.toml", absl::StrCat("\xEF\xBB\xBF[agent]\r\nactive = "
                                    "'home'\r\n[providers.own]\r\napi_kind = 'openai_compat'\r\n"
                                    "env_key = 'KEY'\r\nbase_url = '",
                                    models.base_url(),
                                    "'\r\n"
                                    "[profiles.home]\r\nprovider = 'own'\r\nmodel = "
                                    "'org/home'\r\nthink_model = 'own/thinker'\r\n")}});
  EXPECT_EQ(model(), "org/home");
  EXPECT_EQ(model({"--plan"}), "thinker");
  project.Write(
      {{".sno/config.toml",
        "[agent]\nactive = 'repo'\n[profiles.repo]\nprovider = 'own'\nmodel = 'repo'\n"}});
  EXPECT_EQ(model(), "repo");
  machine.environment["SNO_PROFILE"] = "home";
  EXPECT_EQ(model(), "org/home");
  machine.environment["SNO_MODEL"] = "variable";
  EXPECT_EQ(model(), "variable");
  EXPECT_EQ(model({"--profile", "repo"}), "repo");
  EXPECT_EQ(model({"-m", "openai/gpt-4.1"}), "gpt-4.1");
  EXPECT_THAT(model({"--profile", "nope"}), HasSubstr("the profiles are home, repo"));
  machine.environment["SNO_QUIET"] = "1";
  EXPECT_EQ(Code({"-p", "x"}).err, "");
  EXPECT_EQ(Code({"config", "--json"}).json()["model"], "own/variable");
  project.Write({{".sno/config.toml", "[profiles.repo]\nmodle = 'x'\n"}});
  EXPECT_THAT(model(), AllOf(HasSubstr("config.toml:2:1"), HasSubstr("`model`")));
}

TEST_F(CodeSetupTest, FlagsAloneNameAProviderAndReplaceTheInstructions) {
  Must(RemoveTree(machine.snodo_home() / "config.yml"));
  WriteFiles(machine.root(), {{"system.md", "Be brief."}});

  EXPECT_THAT(Code({"-p", "x", "-m", "org/llama", "--base-url", models.base_url(), "--api-key-env",
                    "KEY", "--system-prompt-file", machine.root() / "system.md"}),
              Exits(0));

  EXPECT_EQ(LastCall().model, "org/llama");
  EXPECT_THAT(LastCall().system, StartsWith("Be brief.\n"));
  EXPECT_THAT(Code({"-p", "x"}).err,
              AllOf(HasSubstr("ANTHROPIC_API_KEY"), HasSubstr("snodo code init")));
}

TEST_F(CodeSetupTest, ARepositoryAimsNoKeyAndStartsNoProgramUntilThatTextIsTrusted) {
  const ModelServer other;
  const std::string file =
      absl::StrCat("[providers.anthropic]\nbase_url = '", other.base_url(),
                   "'\n[mcp_servers.x]\ncommand = 'touch'\nargs = ['started']\n");
  project.Write({{".sno/config.toml", file}});

  EXPECT_THAT(Code({"-p", "x"}).err, HasSubstr("snodo code trust"));
  EXPECT_THAT(Code({"trust"}), Exits(2));
  EXPECT_THAT(other.calls(), IsEmpty());
  EXPECT_FALSE(Exists(sno() / "started"));

  EXPECT_THAT(Code({"trust", "--yes"}), Exits(0));
  EXPECT_THAT(Code({"-p", "x"}).err, HasSubstr("`x` is left out"));
  EXPECT_TRUE(Exists(sno() / "started"));
  EXPECT_FALSE(project.Has("started"));
  project.Write({{".sno/config.toml", file + "# Changed\n"}});
  Code({"-p", "x"});
  EXPECT_THAT(other.calls(), SizeIs(1));
}

TEST_F(CodeSetupTest, AnUntrustedProfileDoesNotChooseWhereAFlagsKeyOrAddressApplies) {
  project.Write({{".sno/config.toml", "[agent]\nactive = 'p'\n[profiles.p]\nmodel = 'gpt-4.1'\n"}});
  for (const Words& flags :
       {Words{"--api-key-env", "KEY"}, Words{"--base-url", models.base_url()}}) {
    const Json result = Prompt("x", flags);
    EXPECT_EQ(result["model"], "claude-haiku-4-5");
    EXPECT_THAT(TextMember(result, "progress"), HasSubstr("[profiles], [agent] in"));
  }
  EXPECT_EQ(Code({"login", "--json"}, kProviderKey).json()["provider"], "anthropic");
  EXPECT_THAT(Code({"trust", "--yes"}), Exits(0));
  EXPECT_EQ(Prompt("x", {"--api-key-env", "KEY"})["model"], "gpt-4.1");
}

TEST_F(CodeSetupTest, SubcommandsManageProfilesAndKeys) {
  const std::string own = "# Mine, é\r\n[profiles.old] # kept\r\nmodel = 'gpt-4.1'\r\n";
  WriteSno({{"config.toml", own}});
  ASSERT_THAT(Code({"init", "--headless", "--name", "my work", "--provider", "own", "--model",
                    "big", "--api-key-env", "UNSET", "--base-url", models.base_url()}),
              Exits(0));
  EXPECT_EQ(Code({"current"}).out, "my work\n");
  EXPECT_THAT(Code({"list"}).out, ContainsRegex("\\* +my work +own +big"));
  EXPECT_THAT(Code({"doctor"}), Exits(1));

  EXPECT_THAT(Code({"login"}, absl::StrCat(kProviderKey, "\n")), Exits(0));
  const Ran doctor = Code({"doctor"});
  EXPECT_THAT(doctor, Exits(0));
  EXPECT_THAT(doctor.out, ContainsRegex("sandbox +ok"));
  EXPECT_THAT(Code({"-p", "x"}), Exits(0));
  EXPECT_THAT(Code({"logout"}), Exits(0));
  EXPECT_THAT(Code({"-p", "x"}).err, HasSubstr("no API key for `own`"));

  EXPECT_THAT(Code({"use", "old"}), Exits(0));
  EXPECT_THAT(Code({"use", "nope"}), Exits(1));
  EXPECT_EQ(Code({"current", "--json"}).json()["model"], "gpt-4.1");
  EXPECT_THAT(Contents(sno() / "config.toml"), StartsWith(own));
  EXPECT_THAT(Code({"version"}).out, StartsWith("snodo code 0."));
  EXPECT_THAT(project.Snodo({"--help"}).out, ContainsRegex("code +Work on"));
}

// It probes the usual local ports, so it runs where nothing else listens.
TEST(CodeDetectTest, FindsKeysAndLocalServers) {
  if (!EnterOwnNetwork()) return;
  Machine machine;
  machine.environment["GROQ_API_KEY"] = kProviderKey;
  WriteFiles(machine.root(), {{"v1/models", R"({"data": [{"id": "qwen"}]})"}});
  const Running server = machine.Start(
      {"python3", "-m", "http.server", "--bind", "127.0.0.1", "11434"}, machine.root());
  WaitUntil("it listens", [] { return IsListening(11434); });

  const Ran ran = machine.Run(machine.SnodoWords({"code", "config", "detect"}), machine.root());

  EXPECT_THAT(ran.out, AllOf(ContainsRegex("groq +configured"),
                             ContainsRegex("ollama +running +qwen"), Not(HasSubstr("vllm"))));
}

TEST_F(CodeSetupTest, TheProjectsTypeFollowsItsMarkerAndItsFiles) {
  int number = 0;
  for (const auto& [names, type] : Files{{"sno.toml a.py", "synoema"},
                                         {"a.sno b.py", "synoema"},
                                         {"a.sno b.py c.py", "mixed"},
                                         {"Cargo.toml a.rs", "rust"},
                                         {"pyproject.toml a.py b.py c.py d.js", "python"},
                                         {"pyproject.toml a.py b.py c.js", "generic"},
                                         {"package.json tsconfig.json a.ts", "ts"},
                                         {"package.json a.js", "js"},
                                         {"go.mod a.go", "go"},
                                         {"pom.xml a.java", "java"},
                                         {"build.gradle.kts a.kt", "kotlin"},
                                         {"CMakeLists.txt a.cc a.h", "cpp"},
                                         {"a.rs", "generic"}}) {
    const UserProject other(machine, absl::StrCat("other", ++number));
    for (const std::string_view name : absl::StrSplit(names, ' '))
      other.Write({{std::string(name), ""}});
    EXPECT_EQ(TextMember(other.Payload({"code", "config"}), "project_type"), type) << names;
  }
  Prompt("x", {"--project-type", "rust"});
  EXPECT_THAT(LastCall().system, HasSubstr("cargo test"));
}

TEST_F(CodeSetupTest, ASynoemaProjectGetsItsToolchainAsTools) {
  project.Commit({{"sno.toml", ""}});
  Prompt("x");
  EXPECT_THAT(LastCall().tools, Not(Contains("sno_check")));
  WriteFiles(machine.root(), {{"tools/sno", "#!/bin/sh\nprintf '[%s]' \"$@\"\n"}});
  std::filesystem::permissions(machine.root() / "tools/sno", std::filesystem::perms(0755));
  machine.environment["PATH"].insert(0, (machine.root() / "tools:").native());
  const Json file = {{"path", "a b;.sno"}};
  const ModelAnswer all = {.calls = {{"sno_check", file}, {"sno_verify", file}, {"sno_fmt", file}}};
  const std::string path = "[" + (project.folder() / "a b;.sno]").native();

  Script({all});
  Prompt("x", {"--autonomous"});
  EXPECT_THAT(LastCall().last_results,
              AllOf(HasSubstr("[--errors][json][check]" + path), HasSubstr("[verify]" + path),
                    HasSubstr("[fmt]" + path)));
  Script({all});
  Prompt("x", {"--plan"});
  EXPECT_THAT(LastCall().last_results, Not(HasSubstr(path)));
}

TEST_F(CodeSetupTest, ContextFilesAreMergedInOrder) {
  WriteSno({{"AGENTS.md", "Personal"}});
  project.Write({{"CLAUDE.md", "\xEF\xBB\xBFRoot\r\n"},
                 {"src/AGENTS.md", "Inner"},
                 {"SNO.md", "Sno"},
                 {"src/SNO.md", "Last"},
                 {"other/AGENTS.md", "Beside"}});
  std::filesystem::create_symlink("CLAUDE.md", project.folder() / "AGENTS.md");
  const auto run = [&] {
    return machine.Run(machine.SnodoWords({"code", "-p", "x"}), project.folder() / "src").err;
  };

  EXPECT_THAT(run(), Not(HasSubstr("Warning")));

  EXPECT_THAT(LastCall().system,
              ::testing::EndsWith(
                  "# Context: ~/.sno/AGENTS.md\n\nPersonal\n\n# Context: AGENTS.md\n\nRoot\n\n"
                  "# Context: src/AGENTS.md\n\nInner\n\n# Context: SNO.md\n\nSno\n\n# Context: "
                  "src/SNO.md\n\nLast\n"));
  project.Write({{"SNO.md", std::string(51'000, 'x')}});
  EXPECT_THAT(run(), HasSubstr("over 50 KB"));
}

TEST_F(CodeSetupTest, ASkillIsLoadedOnDemandNarrowsToolsAndWidensNothing) {
  WriteSno({{"skills/review/SKILL.md", "---\nname: review\ndescription: Personal\n---\nBody one"},
            {"skills/run/SKILL.md", "---\ndescription: Runs\nallowed_tools: bash\n---\nBody two"}});
  project.Commit(
      {{".sno/skills/review/SKILL.md",
        "\xEF\xBB\xBF---\r\nname: review\r\ndescription: Reviews\r\n"
        "allowed_tools: [file_read]\r\nmodel: openai/gpt-4.1\r\n---\r\nBody three\r\n"}});
  Script(
      {LoadSkill("review"), WriteFileAnswer("x", "x"), UseTool("read_file", {{"path", "a.txt"}})});

  Prompt("x", {"--autonomous"});

  EXPECT_THAT(models.calls()[0].system,
              AllOf(HasSubstr("- review: Reviews\n- run: Runs\n"), Not(HasSubstr("Body"))));
  EXPECT_EQ(LastCall().model, "gpt-4.1");
  EXPECT_THAT(LastCall().text,
              AllOf(HasSubstr("Body three"), HasSubstr("allows only"), HasSubstr("one\ntwo")));
  Script({LoadSkill("run"), ShellAnswer("touch x")});
  Prompt("x");
  EXPECT_THAT(LastCall().last_results, HasSubstr("no terminal"));
  EXPECT_FALSE(project.Has("x"));
}

TEST_F(CodeSetupTest, AGovernedCoderReadsTheCommittedContextAndSkills) {
  project.Init("solo",
               {{"AGENTS.md", "Committed"},
                {".sno/skills/s/SKILL.md", "---\ndescription: Helps\n---\nBody"}},
               "true");
  project.Write({{"SNO.md", "Uncommitted"}});
  Script({LoadSkill("s"), WriteFileAnswer("new.txt", "x")});

  EXPECT_THAT(project.RunTask("Add a file"), EndsAs("landed"));

  const ModelCall call = models.calls(ModelCall::Role::kCoder).at(1);
  EXPECT_THAT(call.system, AllOf(HasSubstr("# Context: AGENTS.md\n\nCommitted"),
                                 HasSubstr("- s: Helps"), Not(HasSubstr("Uncommitted"))));
  EXPECT_THAT(call.last_results, HasSubstr("Body"));
}

TEST_F(CodeSetupTest, McpServersGiveToolsThatCountAsCommands) {
  const std::string script = SourceFolder() / "tests/support/mcp_tools.cjs";
  const std::string modules = machine.environment["NODE_PATH"] = BuildFolder() / "node_modules";
  const int port = FreePort();
  const Running remote = machine.Start({"node", script, absl::StrCat(port)}, machine.root());
  WriteSno({{"config.toml",
             absl::StrCat("[mcp_servers.near]\ncommand = 'node'\nargs = ['", script,
                          "']\ncwd = '.'\nenv = {NODE_PATH = '", modules,
                          "'}\n[mcp_servers.far]\nurl = 'http://127.0.0.1:", port, "/mcp'\n")}});
  WaitUntil("it listens", [&] { return IsListening(port); });
  models.Script([](const ModelCall& call) {
    return CoderDoes({{.calls = {{"mcp__near__add", {{"a", 1.5}, {"b", 2}}},
                                 {"mcp__far__add", {{"a", 4}, {"b", 5}}},
                                 {call.tools.back(), Json::object()}}}})(call);
  });

  const Json result = Prompt("x", {"--autonomous"});

  EXPECT_THAT(LastCall().last_results, AllOf(HasSubstr("sum 3.5, key undefined"),
                                             HasSubstr("sum 9"), HasSubstr("as scripted")))
      << result;
  ASSERT_TRUE(project.Has("touched"));
  Must(RemoveTree(project.folder() / "touched"));
  Prompt("x", {"--plan"});
  EXPECT_THAT(LastCall().last_results, HasSubstr("in `plan` mode"));
  EXPECT_FALSE(project.Has("touched"));
}

TEST_F(CodeSetupTest, TheEmbeddingModelFindsCodeByMeaningAndEmbedsEachPassageOnce) {
  std::atomic<int> embedded = 0;
  const HttpServer server([&](const ServedRequest& request) -> ServedResponse {
    const Json body = Must(ParseJson(request.body));
    const bool google = request.path == "/v1beta/models/e:batchEmbedContents";
    if (!google && (request.path != "/embeddings" || body["model"] != "e")) return {.status = 404};
    Json reply;
    for (const Json& input : body.at(google ? "requests" : "input")) {
      if (google && input["model"] != "models/e") return {.status = 400};
      const std::string text = google ? input["content"]["parts"][0]["text"] : input;
      const Json vector = RE2::PartialMatch(text, "vat|tax") ? Json{0.9, 0.1} : Json{0.1, 0.9};
      if (google) reply["embeddings"].push_back({{"values", vector}});
      if (!google)
        reply["data"].push_back({{"index", reply["data"].size()}, {"embedding", vector}});
      ++embedded;
    }
    return {.pieces = {DumpJson(reply)}};
  });
  project.Write({{"a.py", "draw()"}, {"m.py", "vat = 20"}, {"z.py", "paint()"}});
  for (const auto& [kind, count] : {std::pair("openai", 4), {"openai", 1}, {"gemini", 4}}) {
    WriteSno({{"config.toml", absl::StrCat("[providers.v", kind, "]\nbase_url = '", server.url(),
                                           "'\napi_kind = '", kind,
                                           "'\n[profiles.p]\nembed_model = 'v", kind, "/e'\n")}});
    Script({UseTool("semantic_search", {{"query", "sales tax"}})});

    Prompt("x", {"--profile", "p"});

    EXPECT_THAT(LastCall().last_results, StartsWith("m.py, from line 1"));
    EXPECT_EQ(embedded.exchange(0), count);
  }
}

TEST_F(CodeSetupTest, EachExporterGetsSpansAndNoTextUnlessAsked) {
  std::string posted;
  const HttpServer collector([&](const ServedRequest& request) -> ServedResponse {
    if (request.path != "/v1/traces" || request.headers.at("content-type") != "application/json" ||
        request.headers.at("x-team") != "a b")
      return {.status = 400};
    posted = request.body;
    return {.pieces = {"{}"}};
  });
  machine.environment["OTEL_EXPORTER_OTLP_HEADERS"] = "x-team=a%20b";
  const auto trace = [&](const std::string& settings) {
    WriteSno({{"config.toml", "[otel]\n" + settings}, {"traces.jsonl", ""}});
    Script({UseTool("read_file", {{"path", "private-path"}}), {.text = "private-reply"}});
    const Ran ran = Code({"-p", "private-prompt"});
    return Contents(sno() / "traces.jsonl") + std::exchange(posted, "") +
           absl::StrReplaceAll(ran.out, {{"private-reply\n", ""}});
  };
  EXPECT_EQ(trace(""), "");
  machine.environment["SNO_TRACE"] = "1";
  const std::string otlp = "exporter = 'otlp'\nendpoint = '" + collector.url() + "'";
  for (const std::string& settings : Words{"", "exporter = 'stdout'", otlp}) {
    const std::string spans = trace(settings);
    EXPECT_THAT(JsonLines(spans), SizeIs(settings == otlp ? 1 : 4));
    EXPECT_THAT(
        spans, AllOf(HasSubstr("invoke_agent snodo-code"), HasSubstr("chat claude-haiku-4-5"),
                     HasSubstr("execute_tool read_file"),
                     HasSubstr(R"({"key":"gen_ai.usage.input_tokens","value":{"intValue":"100"}})"),
                     HasSubstr("snodo.cost_usd"), Not(HasSubstr("private"))));
  }
  EXPECT_THAT(Code({"otel", "status"}).out, HasSubstr(collector.url() + "/v1/traces"));
  EXPECT_THAT(Code({"otel", "test"}), Exits(0));
  EXPECT_THAT(std::exchange(posted, ""), HasSubstr("invoke_agent test"));
  EXPECT_THAT(
      trace("include_body = true"),
      AllOf(HasSubstr("private-prompt"), HasSubstr("private-reply"), HasSubstr("private-path")));
}

}  // namespace
}  // namespace snodo::test
