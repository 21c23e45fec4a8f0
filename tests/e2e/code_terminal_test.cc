// `snodo code` in a real terminal.
#include "tests/support/code_agent.h"

namespace snodo::test {
namespace {

using ::testing::ContainsRegex;

class CodeTerminalTest : public CodeAgent {
 protected:
  void Enter(const std::string& text) const {
    terminal->Type(text);
    terminal->Press({"Enter"});
  }
  // Waits until the screen ends with `text`, and then the next prompt.
  void AwaitAnswer(const std::string& text) const {
    terminal->WaitForScreen(::testing::ResultOf(
        [](const std::string& screen) {
          return std::string(absl::StripTrailingAsciiWhitespace(screen));
        },
        ::testing::EndsWith(text + "\n\n>")));
  }
  void Say(const std::string& text, const std::string& answer) const {
    Enter(text);
    AwaitAnswer(answer);
  }

  std::unique_ptr<Tmux> terminal;
};

TEST_F(CodeTerminalTest, RepliesAreRenderedAsTheyComeAndCtrlCStopsOnlyTheTurn) {
  Script({{.text = "# Plan\n\nSo **bold** &#27;[5m \x1b[5m\n\n- one\n- two\n\n| a | b |\n|-|-|\n| "
                   "10 | 2 |\n\n```sh\nls -l\n```\nHalf",
           .calls = {{"shell", {{"command", "true"}}}},
           .flaw = ModelAnswer::Flaw::kFallsSilent},
          ShellAnswer("touch started; sleep 600")});
  terminal = Open({"--mode", "auto-edits"});

  Enter("First");

  EXPECT_THAT(terminal->WaitFor("Half"), HasSubstr("Plan\n\nSo bold \\x1b[5m \\x1b[5m\n\n• one\n• "
                                                   "two\n\na   b\n──  ─\n10  2\n\nls -l\n\nHalf"));
  EXPECT_THAT(terminal->ColouredScreen(),
              AllOf(HasSubstr("\x1b[1mbold"), Not(HasSubstr("\x1b[5m"))));
  terminal->Press({"C-c"});
  AwaitAnswer("Half\nStopped: interrupted");
  Enter("Second");
  terminal->WaitFor("Run this?");
  terminal->Type("y");
  WaitUntil("the command runs", [&] { return project.Has("started"); });
  terminal->Press({"C-c"});
  AwaitAnswer("interrupted.\nStopped: interrupted");
  Say("Third", "Done.");
  EXPECT_THAT(LastCall().text, AllOf(HasSubstr("First"), HasSubstr("Second")));
  terminal->Press({"C-d"});
  EXPECT_EQ(terminal->WaitForExit(), 0);
  EXPECT_THAT(terminal->History(), HasSubstr("snodo code --resume"));
}

TEST_F(CodeTerminalTest, InputHasSeveralLinesEditingAndHistory) {
  Script({{.text = "A"}, {.text = "B"}, {.text = "C"}, {.text = "**D**"}});
  terminal = Open();
  terminal->Type("dropped");
  terminal->WaitFor("> dropped");
  terminal->Press({"C-c"});
  terminal->WaitFor("> dropped\n>");
  terminal->Type("né");
  terminal->Press({"C-a", "o", "C-e", "M-Enter", "x", "C-j"});
  Say("y", "A");
  EXPECT_THAT(LastCall().text, StartsWith("oné\nx\ny\n"));
  Enter("three \\");
  Say("four", "B");
  const std::string paste = "five\n\t" + std::string(3000, 'x') + "\nsix";
  terminal->Paste(paste);
  terminal->WaitFor("six");
  Say("", "C");
  EXPECT_THAT(LastCall().text, HasSubstr("three \nfour\n" + paste + "\n"));
  Enter("/exit");
  terminal->WaitForExit();

  machine.environment["NO_COLOR"] = "1";
  terminal = Open();
  terminal->Press({"Up", "Up"});
  Say("", "**D**");
  EXPECT_THAT(LastCall().text, StartsWith(paste));
  EXPECT_THAT(terminal->ColouredScreen(), Not(HasSubstr("\x1b[")));
}

TEST_F(CodeTerminalTest, AskShowsTheDiffAndS6AnAnswerCoversOnlyItsCommand) {
  const auto edit = [](const char* text) {
    return UseTool("edit_file", {{"path", "a.txt"}, {"old_text", "two"}, {"new_text", text}});
  };
  Script({edit("no"), edit("late"), edit("yes"), ShellAnswer("git log"), ShellAnswer("git log"),
          ShellAnswer("git log && touch x")});
  terminal = Open();

  Enter("Go");

  terminal->WaitFor("-two\n+no\nChange a.txt?");
  EXPECT_THAT(terminal->ColouredScreen(),
              AllOf(HasSubstr("\x1b[31m-two"), HasSubstr("\x1b[32m+no")));
  terminal->Type("n");
  terminal->WaitFor("+late\nChange");
  project.Write({{"a.txt", "saved meanwhile\ntwo\n"}});
  terminal->Type("y");
  terminal->WaitFor("+yes\nChange");
  terminal->Type("y");
  terminal->WaitFor("    git log\nRun this?");
  terminal->Type("a");
  terminal->WaitFor("    git log && touch x\nRun this?");
  terminal->Type("n");
  AwaitAnswer("Done.");
  EXPECT_EQ(project.Read("a.txt"), "saved meanwhile\nyes\n");
  EXPECT_FALSE(project.Has("x"));
}

TEST_F(CodeTerminalTest, SlashCommandsShowAndChangeTheModelModeAndCost) {
  machine.environment.erase("SNO_AUTONOMOUS_CONFIRMED");
  terminal = Open();
  Say("/help", "Tab completes a command.");
  Say("/modle", "did you mean /model?");
  Say("/model gpt-4.1", "The model is gpt-4.1");
  Enter("/mode autonomous");
  terminal->WaitFor("[y/N]");
  terminal->Press({"C-c"});
  AwaitAnswer("was not confirmed");
  Enter("/mode autonomous");
  terminal->WaitForScreen(ContainsRegex("not confirmed(.|\n)*y/N"));
  Say("y", "The mode is autonomous");
  Say("Go", "Done.");
  EXPECT_EQ(LastCall().model, "gpt-4.1");
  EXPECT_THAT(LastCall().text, HasSubstr("`autonomous`"));
  terminal->Type("/cos\t");
  Say("", "tokens in 100 (60 cached), out 20; cost $0.000270");
  Say("/compact", "now a summary.");
  Say("/clear", "as they were.");
  Say("Again", "Done.");
  EXPECT_THAT(LastCall().text, StartsWith("Again"));
}

TEST_F(CodeTerminalTest, UndoRestoresEveryByteAndNeverLosesWhatTheUserWrote) {
  project.Commit({{"gone/run.sh", "echo\r\n"}, {"both.txt", "base"}});
  project.Write({{"a.txt", "mine\r\n"}, {"notes", "untracked"}, {"old.log", "ignored"}});
  Script(
      {WriteFileAnswer("a.txt", "agent"), WriteFileAnswer("both.txt", "agent"),
       ShellAnswer(
           "rm -r gone notes; echo more >> a.txt; mkdir made; echo x > made/x; : > .gitignore")});
  ASSERT_EQ(Prompt("Go", {"--autonomous", "--allow-dirty"})["exit_code"], 0);
  project.Write({{"both.txt", "mine, later"}});
  terminal = Open({"--continue"});
  Enter("/diff");
  terminal->WaitFor("-untracked");
  AwaitAnswer("end of file");

  Say("/undo", "left alone: both.txt");

  EXPECT_EQ(project.Read("a.txt"), "mine\r\n");
  EXPECT_EQ(project.Read("gone/run.sh"), "echo\r\n");
  EXPECT_EQ(project.Read("notes"), "untracked");
  EXPECT_EQ(project.Read("old.log"), "ignored");
  EXPECT_EQ(project.Read("both.txt"), "mine, later");
  EXPECT_FALSE(project.Has("made"));
  Say("/undo", "nothing to undo.");
  Say("/redo", "made/x, notes");
  EXPECT_EQ(project.Read("a.txt"), "agentmore\n");
}

TEST_F(CodeTerminalTest, UndoKeepsWhatMayBeTheOnlyCopyAndRestoresFilteredFiles) {
  project.Git({"config", "filter.strip.clean", "head -n 1"});
  project.Commit({{".gitignore", "*.log\nprivate/\n"},
                  {".gitattributes", "*.nb filter=strip\n"},
                  {"x.nb", "code\noutput\n"}});
  project.Write({{"é.log", "one"}, {"private/key", "two"}, {"private/other", ""}});
  Script({ShellAnswer("mv é.log é.old"), ShellAnswer("mv private/key key; touch new; rm x.nb")});
  terminal = Open({"--autonomous", "--allow-dirty"});
  Say("Go", "Done.");

  Say("/undo", "é.old");

  EXPECT_EQ(project.Read("é.old"), "one");
  EXPECT_EQ(project.Read("key"), "two");
  EXPECT_EQ(project.Read("x.nb"), "code\noutput\n");
  EXPECT_FALSE(project.Has("new"));
}

TEST_F(CodeTerminalTest, AnUndonePromptIsNoPartOfTheSpec) {
  Script({WriteFileAnswer("x", "x"),
          {.text = "A"},
          WriteFileAnswer("y", "y"),
          {.text = "B"},
          {.text = "C"}});
  terminal = Open({"--mode", "auto-edits", "--worktree"});
  Say("Add X", "A");
  Say("/undo", "Restored: x");
  Say("Add Y", "B");
  Say("/undo", "Restored: y");
  Say("Why?", "C");
  Say("/redo", "Restored: y");
  Enter("/exit");
  terminal->WaitForExit();

  EXPECT_EQ(project.Git({"log", "--format=%B", "--branches", "--not", "HEAD"}), "Add Y\n\nWhy?");
}

TEST_F(CodeTerminalTest, AConversationEndsInSubmitPassesTheGateAndLands) {
  project.Govern({}, {{"check.sh", "grep -q good new.txt || { echo it-is-not-good; exit 1; }\n"}});
  const std::string base = project.Head();
  Script({ShellAnswer("echo bad | tee new.txt dropped"),
          {.text = "Written."},
          ShellAnswer("echo good > new.txt; rm dropped")});
  terminal = Open({"--autonomous"});
  Say("Add the new file", "Written.");
  project.Write({{"a.txt", "my own edit"}, {"scratch", "mine"}});

  Enter("/submit");
  terminal->WaitForScreen(ContainsRegex("Task [^ ]+: [a-z]+\\.\n(.|\n)*\n\n>"));
  EXPECT_EQ(project.Head(), base);
  Say("Mend it", "Done.");
  EXPECT_THAT(LastCall().text, HasSubstr("it-is-not-good"));
  Enter("/submit");
  terminal->WaitFor(": landed.");

  EXPECT_EQ(project.Git({"rev-parse", "HEAD^"}), base);
  EXPECT_EQ(project.Git({"show", "--name-only", "--format="}), "new.txt");
  EXPECT_THAT(project.Git({"log", "-1", "--format=%B"}),
              AllOf(HasSubstr("Add the new file"), HasSubstr("Snodo-Task:")));
  EXPECT_EQ(project.Git({"status", "--short"}), "M a.txt\n?? scratch");
}

TEST_F(CodeTerminalTest, InitAsksForWhatItNeeds) {
  terminal = std::make_unique<Tmux>(
      Tmux::Options{machine.SnodoWords({"code", "init"}), machine.environment, project.folder()});
  for (const auto& [question, answer] : {std::pair("[default]:", ""),
                                         {"Provider", "openai"},
                                         {"Model:", "gpt-4.1"},
                                         {"[OPENAI_API_KEY]:", "KEY"}}) {
    terminal->WaitFor(question);
    Enter(answer);
  }
  EXPECT_EQ(terminal->WaitForExit(), 0);

  EXPECT_THAT(Code({"-p", "x"}).err, HasSubstr("profile default | openai/gpt-4.1"));
}

}  // namespace
}  // namespace snodo::test
