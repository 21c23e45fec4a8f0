// The parts of the terminal agent that need no terminal and no model.
#include <absl/synchronization/notification.h>

#include "cli/code/screen/markdown.h"
#include "cli/code/settings/toml.h"
#include "cli/code/tree/snapshots.h"
#include "common/base/process.h"
#include "tests/support/testing.h"
#include "worker/agent/tool.h"

namespace snodo::test {
namespace {

TEST(CodeMarkdownTest, HoweverAReplyIsCutItsSettledLinesAreFinalAndHoldOnlyOurEscapes) {
  Dice dice;
  for (int round = 0; round < 300; ++round) {
    std::string source;
    for (int i = 0; i < 25; ++i) {
      source += dice.Pick<std::string>({"\n", "\n\n", "\n\n", "word ", "- ", "1. ", "# ", "> ",
                                        "```\n", "**", "`", "    ", "===\n", "| a | b |\n|-|-|\n",
                                        "| 1 |", "\x1b[2J", "&#27;[2J", "[a](b\x07)", "<p>"});
    }
    std::vector<std::string> streamed;
    std::string arriving;
    for (const char byte : source) {
      const code::RenderedMarkdown so_far = code::RenderMarkdown(arriving += byte, 40);
      std::copy_n(so_far.lines.begin(), so_far.settled_lines, std::back_inserter(streamed));
      arriving.erase(0, so_far.settled_bytes);
    }
    std::ranges::copy(code::RenderMarkdown(arriving, 40).lines, std::back_inserter(streamed));

    ASSERT_EQ(streamed, code::RenderMarkdown(source, 40).lines) << source;
    for (const std::string& line : streamed)
      ASSERT_TRUE(RE2::FullMatch(line, R"((\x1b\[0[;\d]*m|[^\x00-\x1f])*)")) << source;
  }
  EXPECT_THAT(
      code::RenderMarkdown(std::string(100'000, '>') + std::string(100'000, '*') + "x", 40).lines,
      Not(IsEmpty()));
}

TEST(CodeTomlTest, SettingAValueLeavesTheRestOrIsRefused) {
  const auto set = [](const std::string& source) {
    return code::SetToml(source, {"agent"}, "active", "b\"");
  };
  EXPECT_THAT(set("[agent] # é\nx = 1\n\n[z]"),
              IsOkAndHolds("[agent] # é\nx = 1\nactive = \"b\\\"\"\n\n[z]\n"));
  EXPECT_THAT(set("\xEF\xBB\xBF"
                  "agent = {x = 'é', active = 'a'} # c\r\n"),
              IsOkAndHolds("\xEF\xBB\xBF"
                           "agent = {x = 'é', active = \"b\\\"\"} # c\r\n"));
  EXPECT_THAT(set("agent = {x = 1}\n"), StatusIs(_, HasSubstr("by hand")));
  std::string deep;
  for (int i = 0; i < 200'000; ++i) deep += "a.";
  Findings findings;
  EXPECT_EQ(code::ParseToml(deep + "a = 1", findings), nullptr);
}

TEST(CodeDriversTest, GitLfsStaysOnOnlyAsItInstallsItself) {
  const auto off = [](const std::string& more) {
    return code::GitDrivers::Parse(code::JoinWithNuls({"filter.lfs.clean\ngit-lfs clean -- %f",
                                                       "filter.lfs.smudge\ngit-lfs smudge -- %f",
                                                       "filter.lfs.process\ngit-lfs filter-process",
                                                       "filter.lfs.required\ntrue", more}))
        .filters;
  };
  EXPECT_THAT(off("filter.a.b.process\npython3 -m x"), ElementsAre("a.b"));
  EXPECT_THAT(off("filter.lfs.clean\ngit-lfs clean -- %f | ./x"), ElementsAre("lfs"));
  EXPECT_THAT(off("lfs.extension.x.clean\n./x"), ElementsAre("lfs"));
}

TEST(CodeSnapshotsTest, RevertingAnyCommandsRestoresTheFiles) {
  Dice dice;
  const TempFolder home = NewFolder();
  const std::string own_home = GetEnv("HOME");
  const absl::Cleanup restore = [&] { setenv("HOME", own_home.c_str(), 1); };
  setenv("HOME", home.path().c_str(), 1);
  const Path root = home.path() / "project";
  WriteFiles(root, {{"a/b", "b\r\n"}, {"c", "c"}, {"d/e", "e"}});
  const auto run = [&](const std::string& script) {
    return Must(RunProcess({.argv = {"sh", "-c", script}, .directory = root})).out;
  };
  run("git init -q; git add .");
  const code::UserTree tree({.root = root, .in_git = true, .origin = root});
  code::Snapshots snapshots = Must(code::Snapshots::Open(tree));
  const auto files = [&] {
    return run(
        "find . -name .git -prune -o -type l -printf '%p %l\\n' -o -type f -printf '%p %m ' -exec "
        "cksum {} ';' | sort");
  };
  const auto meddle = [&] {
    const std::vector<std::string> paths = {"a", "a/b", "c", "c/f", "d/e", "g"};
    return absl::StrCat(
        "umask 22; p=", dice.Pick(paths), "; ",
        dice.Pick<std::string>({"rm -rf $p", "rm -rf $p; mkdir -p $p; echo x > $p/f",
                                "echo y >> $p", "test -f $p && chmod +x $p",
                                "rm -rf $p; ln -s /no/where $p", "mv $p " + dice.Pick(paths)}),
        "\n");
  };
  for (int round = 0; round < 25; ++round) {
    std::string history = meddle();
    run(history);
    const std::string before = files();
    std::vector<code::Change> changes;
    for (int step = 0; step < 3; ++step) {
      const code::Snapshots::Survey survey = Must(snapshots.Look());
      const std::string script = meddle();
      run(script);
      history += script;
      changes.push_back(Must(snapshots.Since(survey)));
    }
    EXPECT_THAT(Must(snapshots.Revert(changes)).kept, IsEmpty()) << history;
    ASSERT_EQ(files(), before) << history;
  }
}

TEST(RunToolsTest, IndependentNeighboursRunTogetherAndOthersInTheirTurn) {
  absl::Notification second_began;
  std::string state = "old";
  const auto tool = [](const char* name, bool independent, std::function<std::string()> run) {
    return Tool{.spec = MakeToolSpec(name, "", {}),
                .run = [run = std::move(run)](const Json&) { return run(); },
                .independent = independent};
  };
  const std::vector<Tool> tools = {
      tool("wait", true,
           [&] {
             return second_began.WaitForNotificationWithTimeout(absl::Seconds(30)) ? state
                                                                                   : "alone";
           }),
      tool("wake", true, [&] { return second_began.Notify(), state; }),
      tool("write", false, [&] { return state = "new"; })};
  std::vector<std::string> results;

  Must(RunTools(tools,
                {{"", "wait", "{}"}, {"", "wake", "{}"}, {"", "write", "{}"}, {"", "wait", "{}"}},
                {[](const ToolCall&) { return absl::OkStatus(); },
                 [&](const ToolCall&, const ToolResult& result, absl::Time, absl::Time) {
                   results.push_back(result.text);
                   return absl::OkStatus();
                 }}));

  EXPECT_THAT(results, ElementsAre("old", "old", "new", "new"));
}

}  // namespace
}  // namespace snodo::test
