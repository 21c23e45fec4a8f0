// `ready`, `survey` and `intake`, on a mixed monorepo and on this repository.
#include <absl/strings/str_replace.h>

#include "tests/support/paths.h"
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

constexpr const char* kShopProtocol = R"(# The shop's rules.
protocol_id: shop
name: Shop
initial_mode: build
modes:
  - {mode_id: build, name: Build, tools: [edit], validators: [architecture, tests]}
  - {mode_id: write, name: Write, tools: [edit], validators: [style], coder: agy}
validators:
  - validator_id: architecture
    validator_type: architecture
    criteria:
      - Services talk to each other only through the queue.   # from the first record

  - validator_id: style
    validator_type: conventions
    criteria: [Text follows docs/style.md and/or docs/terms.md.]
  - validator_id: api-design
    validator_type: llm
    criteria:
    - Routes match services/api/openapi.yml.
  - {validator_id: tests, validator_type: quality, evaluation_phase: post_execute}
modules:
  - module_id: api
    paths: [services/api/**]
    validators: [api-design]
    tooling: {test_command: cd services/api && no-such-runner pytest}
  - {module_id: web, paths: [apps/web], decisions_path: apps/web/adr, tooling: {test_command: cargo test}}
  - {module_id: legacy, paths: [legacy]}
)";

constexpr const char* kNygard = R"(# 1. Use a queue

Date: 2026-03-02

## Status

Accepted

## Context

Direct calls have made every outage a shared one.

## Decision

Services talk to each other only through the queue.

- **Every message** carries the id of the request
  that caused it.

## Consequences

Some answers will come later than they do today.
)";

constexpr const char* kMadr = R"(---
status: accepted
date: 2026-04-01
---
# Page long lists

## Decision Drivers

* Phones give up on very large replies.

## Decision Outcome

Chosen option: "cursors", because offsets skip rows while others write.

### Consequences

* Good, because the database can use its index.

### Confirmation

A reviewer checks each new route for a cursor.
)";

Files Monorepo() {
  return {
      {".snodo/protocol.yml", kShopProtocol},
      {"package.json",
       R"({"workspaces": ["apps/*", "!apps/old", "gone"], "scripts": {"test": "echo \"Error: no test specified\" && exit 1"}})"},
      {"apps/web/package.json", "\xEF\xBB\xBF{\"scripts\": {\"test\": \"vitest\"}}\r\n"},
      {"apps/web/a.ts", ""},
      {"apps/web/b.tsx", ""},
      {"apps/web/c.js", ""},
      {"apps/web/dist/bundle.php", ""},
      {"apps/web/node_modules/left/package.json", "{}"},
      {"apps/build/package.json", "{}"},
      {"apps/old/package.json", "{}"},
      {"pyproject.toml",
       "# no pytest here\n[tool.uv.workspace]\nmembers = [\n  'services/api', # [x]\n]\n"},
      {"services/api/pyproject.toml", "[tool.pytest.ini_options]\n"},
      {"services/api/app.py", ""},
      {"services/api/docs/decisions/0001-page-lists.md", kMadr},
      {"services/api/tests/fixtures/app/package.json", "{}"},
      {"rust/Cargo.toml", "[workspace]\r\nmembers = [\"crates/*\"]\r\n"},
      {"rust/crates/core/Cargo.toml", "[package]\n"},
      {"go.work", "go 1.22\nuse (\n\t./tools/core // the CLI\n)\n"},
      {"tools/core/go.mod", "module core\n"},
      {"billing/pom.xml", "<project/>"},
      {"android/build.gradle.kts", ""},
      {"android/gradlew", ""},
      {"native/CMakeLists.txt", "project(native)\nenable_testing()\n"},
      {"native/src/CMakeLists.txt", "add_library(a a.cc)\n"},
      {"vendor/lib/go.mod", ""},
      {".hidden/package.json", "{}"},
      {"docs/adr/0001-use-a-queue.md",
       "\xEF\xBB\xBF" + absl::StrReplaceAll(kNygard, {{"\n", "\r\n"}})},
      {"docs/adr/0002-old.md",
       "# 2. Old\n## Status\nSuperseded by 1\n## Decision\nServices call each other directly.\n"},
      {"docs/adr/template.md", "# Title\n## Decision\nThe change that we have agreed to make.\n"}};
}

// One field of each object, with null as "-".
Words Column(const Json& objects, const std::string& key) {
  Words column;
  for (const Json& object : objects) column.push_back(object[key].is_null() ? "-" : object[key]);
  return column;
}

Words RepositoryFindings(const Json& ready) {
  Words ids;
  for (const Json& finding : ready["findings"]) {
    if (finding["kind"] == "repository") ids.push_back(finding["id"]);
  }
  return ids;
}

using InspectTest = EndToEnd;

TEST_F(InspectTest, SurveyFindsTheModulesOfAMonorepoAndTheDrift) {
  project.Commit(Monorepo());
  const Json analysis = project.Payload({"survey"})["analysis"];
  Words modules;
  for (const Json& module : analysis["modules"]) {
    modules.push_back(absl::StrCat(TextMember(module, "module_id"), " ",
                                   TextMember(module, "origin"), " ",
                                   TextMember(module, "test_command").substr(0, 14)));
  }
  EXPECT_THAT(modules,
              ElementsAre("android manifest ./gradlew test", "build workspace ", "old manifest ",
                          "web workspace npm test", "billing manifest mvn -B test",
                          "native manifest cmake -S . -B ", "rust manifest cargo test",
                          "rust-crates-core workspace cargo test", "api workspace pytest",
                          "app manifest ", "tools-core workspace go test ./..."));
  EXPECT_EQ(analysis["modules"][3]["languages"], Json::array({"typescript", "javascript"}));
  EXPECT_EQ(analysis["decision_paths"], Json::array({"docs/adr", "services/api/docs/decisions"}));
  EXPECT_EQ(analysis["test_command"], nullptr);
  EXPECT_THAT(Column(analysis["unmade_judgements"], "subject"),
              ElementsAre("apps/old", "services/api/tests/fixtures/app"));
  EXPECT_THAT(Column(analysis["findings"], "message"),
              ElementsAre(HasSubstr("lists `gone`"), HasSubstr("would run `npm test`"),
                          HasSubstr("apps/build")));

  const Json& drift = analysis["drift"];
  Words divergences;
  for (const Json& one : drift["divergences"])
    divergences.push_back(TextMember(one, "check") + " " + TextMember(one, "subject"));
  EXPECT_THAT(
      divergences,
      ElementsAre("decision-records web", "test-commands web", "protocol-module-paths legacy",
                  "module-coverage android", "module-coverage apps/build",
                  "module-coverage billing", "module-coverage native", "module-coverage rust",
                  "module-coverage rust/crates/core", "module-coverage tools/core"));
  EXPECT_THAT(Column(drift["agreements"], "statement"),
              ::testing::Contains(HasSubstr("services/api/pyproject.toml confirms it")));
  EXPECT_EQ(project.Git({"status", "--porcelain", "--ignored"}), "");
}

TEST_F(InspectTest, AModelSettlesDoubtfulModulesOnlyByCitingRealFiles) {
  project.UseModels(models);
  project.Commit(Monorepo());
  project.Commit({{"examples/a/go.mod", "module a\n"}, {"examples/b/go.mod", "module b\n"}});
  models.Script([](const ModelCall&) {
    return ModelAnswer{.text =
                           "1. **Yes**: it is deployed; `apps/old/package.json:1`\n"
                           "2. no: see `examples/a/made-up.go:3`\n"
                           "3. no: `examples/b/go.mod:1`\n3. yes: `examples/b/go.mod:1`\n"
                           "4. no: a fixture of `services/api/pyproject.toml:1`\n"};
  });
  EXPECT_EQ(project.Payload({"survey"})["analysis"]["agent_consulted"], false);
  EXPECT_THAT(models.calls(), IsEmpty());

  const Json analysis = project.Payload({"survey", "--agent"})["analysis"];

  EXPECT_THAT(models.calls().at(0).text, HasSubstr("4. services/api/tests/fixtures/app/"));
  EXPECT_EQ(analysis["agent_model"], "claude-sonnet-5-6");
  EXPECT_THAT(Column(analysis["judgements"], "subject"),
              ElementsAre("apps/old", "services/api/tests/fixtures/app"));
  EXPECT_EQ(analysis["judgements"][1]["evidence"], Json::array({"services/api/pyproject.toml"}));
  EXPECT_THAT(Column(analysis["unmade_judgements"], "subject"),
              ElementsAre("examples/a", "examples/b"));
  EXPECT_THAT(Column(analysis["modules"], "module_id"), Not(::testing::Contains("app")));
  EXPECT_THAT(Column(analysis["drift"]["divergences"], "subject"), ::testing::Contains("apps/old"));
}

TEST_F(InspectTest, ReadyScoresWhatIsCommittedAndAuditsIt) {
  EXPECT_THAT(RepositoryFindings(project.Payload({"ready"})), ElementsAre("protocol_missing"));
  project.Write(Monorepo());
  EXPECT_THAT(RepositoryFindings(project.Payload({"ready"})),
              ElementsAre("architecture_decisions_uncommitted:architecture",
                          "quality_marker_uncommitted:tests", "protocol_uncommitted",
                          "cited_path_missing:docs/style.md", "cited_path_missing:docs/terms.md",
                          "cited_path_missing:services/api/openapi.yml"));
  project.Commit({{"docs/terms.md", ""}});
  project.Write({{"docs/style.md", ""}});

  const Json whole = project.Payload({"ready"});
  EXPECT_EQ(whole["schema"], "snodo.ready.v2");
  EXPECT_EQ(whole["score"], 67);
  EXPECT_THAT(Column(whole["findings"], "id"),
              ::testing::IsSupersetOf({"cited_path_uncommitted:docs/style.md", "credential_missing",
                                       "coder_binary_missing:agy"}));
  const Json filtered = project.Payload({"ready", "--mode", "build"});
  EXPECT_EQ(filtered["score"], 67);
  EXPECT_THAT(RepositoryFindings(filtered),
              ElementsAre("cited_path_missing:services/api/openapi.yml"));
  EXPECT_THAT(Column(project.Payload({"ready", "--module", "api"})["findings"], "id"),
              ::testing::Contains("quality_runner_missing_on_path:no-such-runner"));
  EXPECT_THAT(RepositoryFindings(project.Payload({"ready", "--module", "legacy"})),
              ElementsAre("cited_path_uncommitted:docs/style.md", "module_path_missing:legacy"));
  EXPECT_THAT(project.Snodo({"ready", "--module", "nope"}), Exits(4));

  const std::vector<Json> audited = project.Events("readiness_checked");
  ASSERT_THAT(audited, SizeIs(5));
  EXPECT_EQ(audited[1]["score"], 67);
  EXPECT_THAT(DumpJson(audited), Not(HasSubstr("credential")));
}

TEST_F(InspectTest, IntakeAddsWhatTheRecordsDecideAndKeepsEveryOtherByte) {
  project.Commit(Monorepo());
  const Json proposed = project.Payload({"intake", "--accept-all"});
  const std::string rule = "Every message carries the id of the request that caused it.";
  EXPECT_EQ(proposed["proposals"], Json::array({{{"criterion", rule},
                                                 {"record_path", "docs/adr/0001-use-a-queue.md"},
                                                 {"record_title", "1. Use a queue"},
                                                 {"record_section", "Decision"}}}));
  EXPECT_EQ(proposed["skipped_existing"], 1);
  EXPECT_THAT(proposed["skipped_records"], SizeIs(2));
  EXPECT_THAT(project.Snodo({"intake"}, "y\n"), Exits(4));
  EXPECT_THAT(project.Snodo({"intake", "--accept-all", "--validator", "tests"}), Exits(4));
  EXPECT_THAT(project.Snodo({"intake", "--reject-all"}).out, HasSubstr(rule));
  EXPECT_EQ(project.Read(".snodo/protocol.yml"), kShopProtocol);

  for (int twice = 0; twice < 2; ++twice) {
    EXPECT_THAT(project.Snodo({"intake", "--accept-all"}), Exits(0));
    EXPECT_THAT(project.Snodo({"intake", "--accept-all", "--module", "api"}), Exits(0));
  }
  EXPECT_EQ(project.Read(".snodo/protocol.yml"),
            absl::StrReplaceAll(kShopProtocol,
                                {{"first record\n", "first record\n      - \"" + rule + "\"\n"},
                                 {"openapi.yml.\n",
                                  "openapi.yml.\n    - \"Chosen option: \\\"cursors\\\", "
                                  "because offsets skip rows while others write.\"\n"}}));
}

TEST_F(InspectTest, ThisRepositoryIsOneCMakeProjectWithNoDecisionRecords) {
  for (const std::string& name : Must(ListFolder(SourceFolder()))) {
    if (name.starts_with('.') || name.starts_with("build")) continue;
    std::filesystem::copy(SourceFolder() / name, project.folder() / name,
                          std::filesystem::copy_options::recursive);
  }
  ASSERT_THAT(project.Snodo({"init", "--template", "solo", "--yes"}), Exits(0));
  project.Commit({});
  const Json analysis = project.Payload({"survey"})["analysis"];
  EXPECT_EQ(analysis["languages"][0], "c++");
  EXPECT_EQ(analysis["test_marker_file"], "CMakeLists.txt");
  EXPECT_THAT(analysis["modules"], IsEmpty());
  EXPECT_THAT(Column(analysis["drift"]["agreements"], "check"), ElementsAre("test-commands"));
  EXPECT_THAT(RepositoryFindings(project.Payload({"ready"})),
              Each(StartsWith("architecture_decisions_missing:")));
  EXPECT_THAT(project.Snodo({"intake"}).out, HasSubstr("Nothing to propose"));

  EXPECT_THAT(project.Snodo({"protocol", "diff"}), Exits(0));
  EXPECT_THAT(project.Snodo({"protocol", "diff", "--template", "team"}), Exits(1));
  project.Write({{"broken.yml", "modes: ["}});
  EXPECT_THAT(project.Snodo({"protocol", "diff", "broken.yml"}), Exits(2));
}

}  // namespace
}  // namespace snodo::test
