// Files that people write.
#include <absl/strings/str_split.h>

#include "cli/inspect/cited_paths.h"
#include "cli/inspect/decision_record.h"
#include "cli/inspect/manifests.h"
#include "cli/plans/citations.h"
#include "cli/plans/queues.h"
#include "common/base/text.h"
#include "common/config/code_hosts.h"
#include "common/config/coders.h"
#include "common/config/config.h"
#include "common/project/markers.h"
#include "common/protocol/compare.h"
#include "common/protocol/load.h"
#include "common/protocol/paths.h"
#include "common/protocol/quorum.h"
#include "common/protocol/rules.h"
#include "common/protocol/secrets.h"
#include "common/yaml/edit.h"
#include "tests/fuzz/target.h"
#include "tests/support/user_project.h"

namespace snodo::fuzz {
namespace {

const std::string kSomeConfig = R"(# Mine
model: claude-sonnet-5-6
llm: {coder: {max_tokens: 100}, validator: {fallback: [a, "b"]}}
providers:
  own: &own
    base_url: 'http://127.0.0.1:1/v1'
    extra_headers: {X-One: two}
    model_routes:
      - {match: a*, litellm_provider: openai}
  other:
    <<: *own
coders:
  tool:
    program: tool
    files:
      - |
        a=b
sandbox:
  mounts:
  - /opt
)";

const Target kText("text", {"\xEF\xBB\xBF caf\xC3\xA9\r\n\x1b[2J\xE2\x80\xAE\xFF ``` 'a'"},
                   [](std::string_view input) {
                     CHECK(IsUtf8(ToUtf8(input)));
                     const std::string shown = Printable(input);
                     CHECK(IsUtf8(shown));
                     CHECK(std::ranges::none_of(shown, [](char c) {
                       return absl::ascii_iscntrl(c) && c != '\n' && c != '\t';
                     }));
                     CHECK(!absl::StrContains(PrintablePath(input), '\n'));
                     for (const size_t bytes : {size_t{4}, size_t{7}, input.size() / 2 + 4}) {
                       CHECK(IsUtf8(Head(shown, bytes)) && IsUtf8(Tail(shown, bytes)));
                       CHECK_LE(FirstLine(shown, bytes).size(), bytes);
                     }
                     CleanText(input);
                     Fenced(input);
                     SecretScanner(v1::Rules()).Mask(std::string(input));
                   });

const Target kProtocol(
    "protocol",
    {test::ScriptProtocol{.execution = "budget: {cost: 1.5, per_day: {tokens: 9}}",
                          .more = "quorum_threshold: 2/3\nmodules: [{module_id: a, paths: [a/]}]\n"}
         .Yaml()},
    [](std::string_view input) {
      const LoadedProtocol loaded = LoadProtocol(input);
      CHECK_NE(loaded.protocol.has_value(), loaded.findings.has_errors());
      if (!loaded.protocol) return;
      CHECK(CompareProtocols(*loaded.protocol, *loaded.protocol).empty());
      for (const v1::Mode& mode : loaded.protocol->modes()) {
        CHECK_OK(ResolveRules(*loaded.protocol, mode.id(), "").status());
        for (const v1::Module& module : loaded.protocol->modules())
          CHECK_OK(ResolveHandoffRules(*loaded.protocol, mode.id(), module.id(),
                                       loaded.protocol->initial_mode())
                       .status());
      }
    });

const Target kConfig("config", {kSomeConfig}, [](std::string_view input) {
  const absl::StatusOr<Config> config = Config::Parse(input, "config.yml");
  if (!config.ok()) return;
  for (const std::string& key : config->Keys()) config->Show(key).IgnoreError();
  for (const std::string& name : config->BlockNames("coders"))
    CheckExternalCoder(*config, name).IgnoreError();
});

const Target kYamlEdit(
    "yaml_edit", {"llm.coder.model\n--\n" + kSomeConfig, "sandbox.mounts\n--\n" + kSomeConfig},
    [](std::string_view input) {
      const auto [key, source] = Halves(input);
      const std::vector<std::string> keys = absl::StrSplit(ToUtf8(key), '.');
      for (const absl::StatusOr<std::string>& edited :
           {EditYaml(source, keys, YamlString("a: b")), EditYaml(source, keys, std::nullopt),
            AppendToYamlList(source, keys, {"# c"})}) {
        Findings findings;
        if (edited.ok())
          CHECK(ParseYaml(*edited, findings) != nullptr) << findings.Format("edited");
      }
    });

const Target kProse("prose",
                    {"---\nstatus: accepted\n---\n# 1. Queues\n\n## Decision\n\n- Every job goes "
                     "through **one** queue in `src/queue.py`.\n\n> Create "
                     "docs/a/b.md\n\n```\ncode\n```\n| a | b |\n<!-- c -->\n[d]: e\n"},
                    [](std::string_view input) {
                      const std::string text = CleanText(ToUtf8(input));
                      ParseDecisionRecord(text);
                      ReadCitations(text);
                      CitedPaths(text,
                                 [](const std::string& folder) { return folder.size() % 2 == 0; });
                    });

const Target kManifest("manifest",
                       {"[workspace]\nmembers = [\"a/*\"]\nexclude = ['b']\n",
                        R"({"workspaces": ["a/*"], "scripts": {"test": "jest"}})",
                        "go 1.22\nuse (\n ./a\n)\n", "packages:\n  - a\n",
                        "<modules><module>a</module></modules>"},
                       [](std::string_view input) {
                         for (const char* name :
                              {"Cargo.toml", "package.json", "pyproject.toml", "go.work",
                               "pnpm-workspace.yaml", "pom.xml", "settings.gradle",
                               "CMakeLists.txt", "Makefile"}) {
                           StartsProject(name, input);
                           ConfirmsTests(name, input);
                           if (MayDeclareWorkspace(name)) ReadWorkspace(name, input).IgnoreError();
                         }
                       });

const Target kWords("words",
                    {"src/*.p[xy]\n--\nsrc/a.py", "2/3\n--\ngit@example.com:a/b.git",
                     "sh -e ./run.sh && pytest\n--\nhttps://u:p@example.com:1/a/b"},
                    [](std::string_view input) {
                      const auto [first, second] = Halves(input);
                      PathEntryCovers(first, second);
                      if (const auto quorum = ParseQuorum(first))
                        CHECK(quorum->numerator() > 0 &&
                              quorum->numerator() <= quorum->denominator());
                      ScriptsRunBy(first, "");
                      RunnerOf(first);
                      NormalizeRemote(second);
                    });

const Target kPlan("plan",
                   {"name: p\nintent: Do\nwaves:\n- {id: 1, tasks: [1.1_a]}\n- {id: 2, depends_on: "
                    "[1], tasks: [2.1_b]}\n--\n{\"tasks\": {\"1.1_a\": \"completed\", \"2.1_b\": "
                    "{\"status\": \"blocked\"}}, \"queues\": {\"default\": [\"p\"]}}"},
                   [](std::string_view input) {
                     static const TempFolder kProject = test::NewFolder();
                     const auto [outline, status] = Halves(input);
                     test::WriteFiles(kProject.path() / ".snodo",
                                      {{"plans/p/plan.yml", std::string(outline)},
                                       {"plans/p/status.json", std::string(status)},
                                       {"queues.json", std::string(status)}});
                     PlanFiles::Load(kProject.path(), "p").IgnoreError();
                     Queues::Load(kProject.path()).IgnoreError();
                   });

}  // namespace
}  // namespace snodo::fuzz
