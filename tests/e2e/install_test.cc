// `snodo install` and `uninstall`, in a home folder of the test's own, and `snodo intent`.
#include "common/base/text.h"
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

class InstallTest : public ::testing::Test {
 protected:
  InstallTest() { project.Govern({}); }

  std::string Read(const std::string& path) const { return Contents(home / path); }
  Json Entry(const std::string& path, const std::string& section) const {
    return Json::parse(Read(path), nullptr, true,
                       /*ignore_comments=*/true)[section]["snodo-my_shop_2-work"];
  }

  Machine machine;
  UserProject project{machine, "_My Shop.-2!"};
  const Path home = machine.root() / "home";
};

TEST_F(InstallTest, EachClientGetsItsEntryAndEndsAsItBegan) {
  const Files before = {
      {".config/Claude/claude_desktop_config.json",
       "\xEF\xBB\xBF{\r\n\t\"mcpServers\": {\r\n\t\t\"a\": {\"command\": \"é\"}\r\n\t}\r\n}\r\n"},
      {".claude.json",
       R"({"big":1.50e300,"projects":{"x":{"mcpServers":{}}},"mcpServers":{"a":{}}})"},
      {".cursor/mcp.json", "{\n  \"mcpServers\": {\n  }\n}\n"},
      {".gemini/settings.json",
       "{\n  // mine\n  \"mcpServers\": {\n    \"a\": {} // \"}\"\n  }\n}"},
      {".config/Code/User/mcp.json",
       "{\n    \"servers\": {\n        \"a\": {},\n    },\n    \"inputs\": []\n}\n"},
      {".codex/config.toml",
       "# mine\nmodel  =  'x' # why\nnote = "
       "\"\"\"\n[mcp_servers.snodo-my_shop_2-work]\n\"\"\"\n\n[mcp_servers.a]\ncommand = 'a'\n"}};
  WriteFiles(home, before);
  Must(MakeFolders(home / ".copilot"));

  const Json installed = project.Payload({"install"});
  ASSERT_THAT(installed["entries"], SizeIs(7)) << installed;
  const Json args = {"serve", "--protocol", project.folder() / ".snodo/protocol.yml", "--mode",
                     "work"};
  EXPECT_EQ(Entry(".claude.json", "mcpServers"),
            (Json{{"command", machine.snodo.front()}, {"args", args}}));
  EXPECT_EQ(Entry(".gemini/settings.json", "mcpServers")["args"], args);
  EXPECT_EQ(Entry(".copilot/mcp-config.json", "mcpServers")["tools"], Json::array({"*"}));
  EXPECT_THAT(Read(".config/Code/User/mcp.json"),
              HasSubstr("\n            \"type\": \"stdio\"\n        },\n    },"));
  EXPECT_THAT(Read(".codex/config.toml"), AllOf(StartsWith(before.at(".codex/config.toml")),
                                                HasSubstr("tool_timeout_sec = 1800\n")));
  for (const Json& entry :
       project.Payload({"serve", "--mcp-install"})["entries"].get<std::vector<Json>>())
    EXPECT_EQ(entry["state"], "unchanged");
  EXPECT_THAT(project.Payload({"serve", "--mcp-list"})["entries"], SizeIs(7));

  EXPECT_THAT(project.Payload({"uninstall", "--mode", "other"})["entries"], IsEmpty());
  EXPECT_THAT(project.Snodo({"uninstall"}), Exits(0));
  for (const auto& [path, text] : before) EXPECT_EQ(Read(path), text) << path;
}

TEST_F(InstallTest, RandomLayoutsComeBackByteForByte) {
  Dice dice;
  const auto gap = [&] {
    return dice.Pick<std::string>({"", " ", "\n", "\r\n\t", " /* }, */ ", " // \"\n"});
  };
  for (int round = 0; round < 15; ++round) {
    std::string text = gap();
    for (const char* token : {"{", "\"x\"", ":", "[", "\"\\\"}\"", "]", ",", "\"mcpServers\"", ":",
                              "{", "\"a\"", ":", "{", "}", dice.OneIn(2) ? "," : "", "}", "}"})
      text += token + gap();
    WriteFiles(home, {{".cursor/mcp.json", text}});
    ASSERT_THAT(project.Snodo({"install"}), Exits(0)) << text;
    ASSERT_THAT(Read(".cursor/mcp.json"), HasSubstr("snodo-my_shop_2-work"));
    ASSERT_THAT(project.Snodo({"uninstall"}), Exits(0)) << text;
    ASSERT_EQ(Read(".cursor/mcp.json"), text);
  }
}

TEST_F(InstallTest, WhatCannotBeReadOrIsAnotherProjectsIsLeftAlone) {
  WriteFiles(home, {{".cursor/mcp.json", "{\"mcpServers\": "},
                    {".codex/config.toml", "mcp_servers = { a = { command = 'a' } }\n"},
                    {".gemini/settings.json", ""}});
  EXPECT_THAT(
      project.Snodo({"install"}),
      AllOf(Exits(1), ::testing::Field(&Ran::err, AllOf(HasSubstr("mcp.json was left"),
                                                        HasSubstr("config.toml was left")))));
  EXPECT_EQ(Read(".cursor/mcp.json"), "{\"mcpServers\": ");
  Must(RemoveTree(home / ".cursor"));
  WriteFiles(
      home, {{".codex/config.toml",
              "[mcp_servers.snodo-my_shop_2-work]\ncommand = 'old'\nargs = [\n  'serve', "
              "'--protocol', '/gone.yml',\n]\n\n"
              "[mcp_servers.snodo-my_shop_2-work.env]\nMINE = '1'\n\n# theirs\n[other]\nx = 1\n"}});
  EXPECT_THAT(project.Snodo({"install"}), Exits(0));
  EXPECT_THAT(Read(".codex/config.toml"), AllOf(HasSubstr("# theirs\n[other]\nx = 1\n"),
                                                HasSubstr("MINE = \"1\""), Not(HasSubstr("old"))));

  const std::string windows = "\xEF\xBB\xBF# mine\r\nmodel = 'é'\r\n";
  WriteFiles(home, {{".codex/config.toml", windows}});
  project.Snodo({"install"});
  EXPECT_THAT(Read(".codex/config.toml"), StartsWith(windows + "\r\n[mcp_servers."));
  project.Snodo({"uninstall"});
  EXPECT_EQ(Read(".codex/config.toml"), windows);
  project.Snodo({"install"});

  const UserProject twin(machine, "elsewhere/my shop 2");
  twin.Govern({});
  EXPECT_THAT(twin.Snodo({"install"}).err, HasSubstr("--project-name"));
  EXPECT_THAT(twin.Snodo({"install", "--project-name", "twin"}), Exits(0));
  Must(RemoveTree(twin.folder()));
  EXPECT_THAT(project.Snodo({"uninstall", "--orphans"}, "\n"), Exits(1));
  EXPECT_THAT(project.Payload({"uninstall", "--orphans", "--yes"})["entries"], SizeIs(2));

  project.RunTask("touch x");
  for (const Path& gone : {twin.folder(), project.folder() / "nested"})
    EXPECT_THAT(
        project.Snodo({"uninstall", "--protocol", gone / ".snodo/protocol.yml", "--purge", "--yes"})
            .err,
        HasSubstr("no file of a project"));
  ASSERT_TRUE(project.Has(".snodo"));
  EXPECT_THAT(project.Snodo({"uninstall", "--purge"}, "y\n"), Exits(0));
  EXPECT_FALSE(project.Has(".snodo"));
  EXPECT_THAT(project.Payload({"session", "list"})["sessions"], IsEmpty());
  EXPECT_THAT(project.Payload({"serve", "--mcp-list"})["entries"], IsEmpty());
}

TEST_F(EndToEnd, AnIntentIsKeptSupersededAndCitedByAPlan) {
  project.Govern({});
  const std::string first =
      project.Snodo({"intent", "record", "-", "--json"}, "\xEF\xBB\xBFOne\r\nTwo\r\n")
          .json()["intent"]["id"];
  std::string longest;
  for (int i = 0; i < 10'000; ++i) longest += "é";
  EXPECT_THAT(project.Snodo({"intent", "record", longest + "e"}).err, HasSubstr("at most 10000"));
  EXPECT_THAT(project.Snodo({"intent", "record", "x", "--supersedes", "../project"}).err,
              HasSubstr("no intent"));
  EXPECT_THAT(project.Snodo({"intent", "record", longest, "--supersedes", first}), Exits(0));
  const Json listed = project.Payload({"intent", "list"})["intents"];
  ASSERT_THAT(listed, SizeIs(2));
  EXPECT_EQ(TextMember(listed[0], "supersedes"), first);
  EXPECT_EQ(listed[1]["text"], "One\nTwo");

  project.Write({{".snodo/plans/p/plan.yml", "intent_ref: " + first + "\nwaves: [{id: 1}]\n"}});
  EXPECT_THAT(project.Snodo({"plan", "status", "p"}).out, StartsWith("Plan p: One\n"));
}

}  // namespace
}  // namespace snodo::test
