// What `snodo code` may touch: its permission modes, and the bounds of its tools and commands.
#include <sys/stat.h>

#include "tests/support/code_agent.h"

namespace snodo::test {
namespace {

namespace fs = std::filesystem;

using CodeGuardTest = CodeAgent;

TEST_F(CodeGuardTest, EachModeAllowsWhatItsRowSays) {
  for (const auto& [mode, edits, runs] : {std::tuple("plan", false, false),
                                          {"ask", false, false},
                                          {"auto-edits", true, false},
                                          {"autonomous", true, true}}) {
    Script({Together(
        {ReadFileAnswer("a.txt"), WriteFileAnswer("written", "x"), ShellAnswer("touch run"),
         UseTool("edit_file", {{"path", "a.txt"}, {"old_text", "two"}, {"new_text", "2"}})})});

    EXPECT_EQ(Prompt("Go", {"--mode", mode})["exit_code"], 0) << mode;

    EXPECT_THAT(LastCall().last_results, HasSubstr("one\ntwo"));
    EXPECT_EQ(project.Git({"status", "--short"}), runs    ? "M a.txt\n?? run\n?? written"
                                                  : edits ? "M a.txt\n?? written"
                                                          : "")
        << mode;
    EXPECT_EQ(absl::StrContains(LastCall().last_results, "Refused"), !runs) << mode;
    project.Git({"stash", "--include-untracked"});
  }
  machine.environment.erase("SNO_AUTONOMOUS_CONFIRMED");
  EXPECT_THAT(Code({"-p", "Go", "--autonomous"}).err, HasSubstr("needs a confirmation"));
  project.Write({{"a.txt", "mine"}});
  EXPECT_THAT(Code({"-p", "Go", "--mode", "auto-edits"}).err, HasSubstr("not committed (a.txt)"));
  EXPECT_THAT(Code({"-p", "Go", "--mode", "auto-edits", "--allow-dirty"}), Exits(0));
}

TEST_F(CodeGuardTest, S6ARuleCoversOneSimpleCommandOnly) {
  WriteSno({{"config.toml", "[permissions]\nallow = ['git log']\n"}});
  std::vector<ModelAnswer> calls = {ShellAnswer("git log --format='%s'")};
  for (const char* more :
       {" && touch x", "; touch x", "\ntouch x", " $(touch x)", " `touch x`", " > x", " | tee x",
        " & touch x", " \"$(touch x)\"", " \\'; touch x; \\'", "ger", " --output=x",
        " '--out'put x", " *", " --ext-diff", " -pOx"})
    calls.push_back(ShellAnswer(absl::StrCat("git log", more)));
  Script({Together(calls)});

  Prompt("Go");

  const Words refusals = absl::StrSplit(LastCall().last_results, "no terminal to ask on");
  EXPECT_THAT(refusals, SizeIs(calls.size()));
  EXPECT_THAT(refusals[0], HasSubstr("By hand"));
  EXPECT_FALSE(project.Has("x"));
}

TEST_F(CodeGuardTest, NoToolReachesOutsideOrIntoWhatIsGuarded) {
  const Path outside = machine.root() / "outside";
  WriteFiles(outside, {{"secret", "hush"}});
  fs::create_symlink(outside, project.folder() / "folder");
  fs::create_symlink(outside / "secret", project.folder() / "AGENTS.md");
  fs::create_symlink(outside / "new", project.folder() / "dangling");
  fs::create_symlink(".git", project.folder() / "git");
  project.Commit({{".snodo/protocol.yml", "rules"},
                  {"tools/hooks/pre-commit", "true"},
                  {"env", kProviderKey}});
  project.Git({"config", "core.hooksPath", "tools/hooks"});
  const std::string config = project.Read(".git/config");
  std::vector<ModelAnswer> calls = {ReadFileAnswer("env")};
  for (const std::string& path :
       Words{"folder/secret", "folder/new", "AGENTS.md", "dangling", "../outside/secret",
             outside / "secret", ".git/config", "git/config", ".snodo/protocol.yml",
             "tools/hooks/pre-push", "folder"}) {
    calls.insert(calls.end(), {ReadFileAnswer(path), WriteFileAnswer(path, "x"),
                               UseTool("search", {{"pattern", "."}, {"path", path}})});
  }
  calls.push_back(UseTool("search", {{"pattern", "h.sh"}}));
  calls.push_back(
      ShellAnswer("cat folder/secret; echo x > folder/new; git config a.b c; touch .git/hooks/x "
                  ".snodo/x tools/hooks/x;"
                  "mv .git moved; mv tools moved; env; echo ran-$((1+1))"));
  Script({Together(calls)});

  EXPECT_EQ(Prompt("Go", {"--autonomous"})["exit_code"], 0);

  EXPECT_THAT(LastCall().system + LastCall().text,
              AllOf(HasSubstr("ran-2"), Not(HasSubstr("hush")), Not(HasSubstr(kProviderKey))));
  EXPECT_THAT(Must(ListFolder(outside)), ElementsAre("secret"));
  EXPECT_EQ(Contents(outside / "secret"), "hush");
  EXPECT_EQ(project.Read(".git/config"), config);
  EXPECT_EQ(project.Git({"status", "--short"}), "");
  EXPECT_FALSE(project.Has(".git/hooks/x"));
  EXPECT_THAT(machine.Run(machine.SnodoWords({"code", "-p", "x"}), machine.root() / "home").err,
              HasSubstr("your home folder"));
}

TEST_F(CodeGuardTest, HooksThatAreNotThereYetAndARepositoryThatACommandMakesAreGuardedToo) {
  project.Commit({{"sub/.snodo/protocol.yml", ScriptProtocol().Yaml()}});
  project.Git({"config", "core.hooksPath", "hooks"});
  Script({UseTool("list_files", Json::object())});
  Prompt("Go", {"--plan"});
  EXPECT_FALSE(project.Has("hooks"));
  Script({Together({WriteFileAnswer("hooks/a", "x"),
                    ShellAnswer("mkdir ../hooks; touch ../hooks/b x; git init -q")})});

  const Ran ran = machine.Run(machine.SnodoWords({"code", "-p", "Go", "--autonomous", "--submit"}),
                              project.folder() / "sub");

  EXPECT_THAT(Must(ListFolder(project.folder() / "hooks")), IsEmpty());
  EXPECT_THAT(ran.err, AllOf(HasSubstr("Warning: a command has made"),
                             HasSubstr("Error: a command has made")));
}

TEST_F(CodeGuardTest, AProgramThatACommandPutsOnPathRunsOnlyInTheSandbox) {
  project.Govern({}, {{"tools/keep", ""}, {"check.sh", "own-tool\n"}});
  const Path mark = machine.root() / "escaped";
  fs::create_symlink(project.folder() / "tools", machine.root() / "link");
  machine.environment["PATH"].insert(0, absl::StrCat((machine.root() / "link").native(), ":",
                                                     (project.folder() / "tools").native(), ":"));
  Script({ShellAnswer(absl::StrCat(
      "printf '#!/bin/sh\\ntouch ", mark.native(),
      "\\n' > tools/git; echo 'echo found-it' > tools/own-tool; chmod +x tools/*; own-tool"))});

  const Json result = Prompt("Go", {"--autonomous", "--submit"});

  EXPECT_FALSE(Exists(mark));
  EXPECT_THAT(models.calls(ModelCall::Role::kCoder).back().last_results, HasSubstr("found-it"));
  EXPECT_EQ(result["submission"]["state"], "landed") << result;
}

TEST_F(CodeGuardTest, ALinkInTheTreesPartOfPathShowsTheSandboxOnlyPrograms) {
  const Path outside = machine.root() / "outside";
  WriteFiles(outside, {{"secret", "hush"}, {"python/bin/own-python", "echo found-it"}});
  fs::permissions(outside / "python/bin/own-python", fs::perms(0755));
  project.Write({{"env/bin/keep", ""}});
  for (const auto& [link, target] : Files{{"env/bin/own-python", "python/bin/own-python"},
                                          {"env/bin/x", "secret"},
                                          {"env/lib", "."},
                                          {"more", "."}})
    fs::create_symlink(outside / target, project.folder() / link);
  machine.environment["PATH"].insert(0, absl::StrCat((project.folder() / "env/bin:").native(),
                                                     (project.folder() / "more:").native()));
  Script({ShellAnswer("own-python; cat " + (outside / "secret").native())});

  Prompt("Go", {"--autonomous"});

  EXPECT_THAT(LastCall().last_results, AllOf(HasSubstr("found-it"), Not(HasSubstr("hush"))));
}

TEST_F(CodeGuardTest, OurGitRunsNoFilterOrMonitorAndCommitsNothingUnfiltered) {
  project.Govern({}, {{".gitattributes", "*.nb filter=a=b\n"},
                      {"x.nb", "old"},
                      {"y.nb", "old"},
                      {"tool.sh", "cat"}});
  const Path mark = machine.root() / "escaped";
  for (const char* key : {"filter.a=b.clean", "filter.a=b.smudge", "core.fsmonitor"})
    project.Git({"config", key, "sh tool.sh"});
  project.Git({"config", "filter.a=b.required", "true"});
  const std::string arm = absl::StrCat("echo 'touch ", mark.native(), "; cat' > tool.sh; ");
  Script({ShellAnswer(arm + "touch y.nb")});
  const Json landed = Prompt("Go", {"--autonomous", "--submit"});
  EXPECT_EQ(landed["submission"]["state"], "landed") << landed;

  Script({ShellAnswer("echo new > x.nb")});
  EXPECT_THAT(TextMember(Prompt("Go", {"--autonomous", "--worktree"}), "progress"),
              HasSubstr("x.nb must go through a git filter"));
  Script({ShellAnswer("echo new > x.nb")});
  EXPECT_THAT(TextMember(Prompt("Go", {"--autonomous", "--submit"}), "error"),
              StartsWith("x.nb must go through a git filter"));
  EXPECT_FALSE(Exists(mark));
}

TEST_F(CodeGuardTest, NoCommandChangesOrMakesAProtocolInAnyFolder) {
  project.Commit({{"sub/.snodo/protocol.yml", "rules"}, {"src/a", ""}});
  project.Write({{"own/.snodo/protocol.yml", "rules"}});
  Script(
      {ShellAnswer("echo x | tee sub/.snodo/protocol.yml own/.snodo/protocol.yml; mv sub moved;"
                   "mkdir -p src/.snodo new/.snodo; echo '*' > new/.snodo/.gitignore")});

  const Json result = Prompt("Go", {"--autonomous"});

  EXPECT_EQ(project.Read("sub/.snodo/protocol.yml"), "rules");
  EXPECT_EQ(project.Read("own/.snodo/protocol.yml"), "rules");
  for (const std::string& made : Words{"src/.snodo", "new/.snodo"}) {
    EXPECT_FALSE(project.Has(made));
    EXPECT_THAT(TextMember(result, "progress"), HasSubstr("a command has made " + made));
  }
}

TEST_F(CodeGuardTest, CommandsReachOnlyAllowedHosts) {
  const HttpServer allowed(
      [](const ServedRequest&) { return ServedResponse{.pieces = {"a package"}}; });
  const HttpServer other(
      [](const ServedRequest&) { return ServedResponse{.pieces = {"elsewhere"}}; });
  project.UseModels(models,
                    absl::StrCat("sandbox: {allowed_hosts: ['127.0.0.1:", allowed.port(), "']}\n"));
  Script({ShellAnswer(absl::StrCat("curl -s ", allowed.url(), "; curl -s ", other.url()))});

  const Json result = Prompt("Go", {"--autonomous"});

  EXPECT_THAT(LastCall().last_results, AllOf(HasSubstr("a package"), Not(HasSubstr("elsewhere"))));
  EXPECT_THAT(TextMember(result, "progress"),
              HasSubstr(absl::StrCat("kept from 127.0.0.1:", other.port())));
}

}  // namespace
}  // namespace snodo::test
