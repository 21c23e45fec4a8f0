// What `snodo code` and `snodo install` read: settings, skills, conversations and Markdown.
#include <absl/strings/str_split.h>

#include "cli/code/record/history.h"
#include "cli/code/screen/markdown.h"
#include "cli/code/settings/pipeline_file.h"
#include "cli/code/settings/toml.h"
#include "cli/code/tools/permissions.h"
#include "cli/install/config_format.h"
#include "common/base/text.h"
#include "tests/fuzz/target.h"
#include "tests/support/testing.h"
#include "worker/agent/guidance.h"

namespace snodo::fuzz {
namespace {

const std::string kSomeToml = R"(name = "a" # Mine
agent = {active = "work"}
[profiles.work]
model = '''b'''
[mcp_servers."snodo"]
command = "x"
args = ["--stdio",
  "y"]
[mcp_servers.snodo.env]
A = "1"
[[stages]]
parallel = true
[[stages.tasks]]
prompt = "Do"
)";

const Target kToml("toml", {kSomeToml}, [](std::string_view input) {
  static const TempFolder kProject = test::NewFolder();
  const Path file = kProject.path() / ".sno/config.toml";
  setenv("HOME", (kProject.path() / "home").c_str(), 1);
  test::WriteFiles(kProject.path(), {{"home/.sno/config.toml", std::string(input)},
                                     {".sno/config.toml", std::string(input)}});
  code::Settings::Load(kProject.path(), kProject.path()).IgnoreError();
  code::Pipeline::Load(file).IgnoreError();
  const absl::StatusOr<std::string> edited =
      code::SetToml(std::string(input), {"profiles", "work"}, "model", "\"c\"\n");
  Findings findings;
  if (edited.ok())
    CHECK(code::ParseToml(*edited, findings) != nullptr) << findings.Format("edited");
});

const Target kClientSettings(
    "client_settings",
    {kSomeToml,
     "// Mine\r\n{\"mcp_servers\": {\"a\": {}, /* b */ "
     "\"snodo\": {\"args\": [\"}\",],},}, \"c\": 1}"},
    [](std::string_view input) {
      for (const ConfigFormat* format : {&kJsonFormat, &kTomlFormat}) {
        const absl::StatusOr<Json> read = format->read(input);
        if (!read.ok() || !read->is_object()) continue;
        const Json& section = Member(*read, "mcp_servers");
        if (!section.is_null() && !section.is_object()) continue;
        format->edit(input, "mcp_servers", "snodo", {{"command", "c"}}).IgnoreError();
        if (section.contains("snodo"))
          format->edit(input, "mcp_servers", "snodo", nullptr).IgnoreError();
      }
    });

const Target kSkill(
    "skill",
    {"---\nname: a\ndescription: >\n  Reviews\nallowed-tools: Read, Bash(git:*)\n---\nDo\n"},
    [](std::string_view input) {
      const GuidanceSource source{
          .read = [&](const std::string&) -> absl::StatusOr<std::string> {
            return std::string(input);
          },
          .list = [](const std::string&) { return std::vector<std::string>{"a"}; }};
      CHECK(IsUtf8(ReadGuidance(nullptr, source, "").prompt));
    });

const Target kConversation("conversation", {R"({"kind": "user", "text": "Do", "mode": "ask"}
{"kind": "assistant", "text": "a", "binding": "b", "calls": [{"id": "1", "name": "n", "arguments": "{}"}], "usage": [{"model": "m", "cost": 1}]}
{"kind": "tool_result", "call_id": "1", "text": "r"}
{"kind": "git_snapshot", "before": "1", "after": "2", "spared": ["a\\n"]}
{"kind": "git_snapshot", "action": "undo"}
{"kind": "git_snapshot", "action": "redo"}
{"kind": "summary", "text": "s", "title": "t"}
{"kind": "user", "note": true, "landed": true})"},
                           [](std::string_view input) {
                             code::History history;
                             for (const std::string_view line : absl::StrSplit(input, '\n')) {
                               if (const absl::StatusOr<Json> event = ParseJson(line);
                                   event.ok() && event->is_object())
                                 history.Take(*event);
                             }
                             CHECK_LE(history.MessagesFor("b").size(), history.size());
                             history.unanswered();
                           });

const Target kMarkdown(
    "markdown",
    {"# A *b*\n\n1. `c` [d](e)\n   - [x] ~~f~~\n\n> g\x1b[2J\n\n| h | i |\n|--|--|\n| j "
     "| \xE6\xBC\xA2 |\n\n```diff\n+k\n```\n<b>&#27;</b>"},
    [](std::string_view input) {
      static const LazyRE2 kColour = {"\x1b\\[[0-9;]*m"};
      code::RenderedMarkdown rendered = code::RenderMarkdown(ToUtf8(input), 1 + input.size() % 40);
      CHECK_LE(rendered.settled_lines, rendered.lines.size());
      for (std::string& line : rendered.lines) {
        RE2::GlobalReplace(&line, *kColour, "");
        CHECK(!line.contains('\x1b'));
      }
    });

const Target kAllowRule("allow_rule", {"git log\n--\ngit log -3 'a b' \"c\" --format=%H"},
                        [](std::string_view input) {
                          const auto [rule, command] = Halves(input);
                          if (code::RuleCovers(rule, command))
                            CHECK(!code::RuleCovers(rule, absl::StrCat(command, "; touch x")));
                        });

}  // namespace
}  // namespace snodo::fuzz
