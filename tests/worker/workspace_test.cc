#include "common/base/text.h"
#include "common/config/toolchains.h"
#include "tests/support/commits.h"
#include "worker/agent/editing.h"
#include "worker/agent/workspace_tools.h"
#include "worker/workspace/workspaces.h"

namespace snodo::test {
namespace {

// The real sandbox, on a machine whose file system cannot hold an overlay.
class WithoutOverlays : public Sandbox {
 public:
  explicit WithoutOverlays(const Sandbox& real) : real_(real) {}
  const absl::Status& problem() const override { return real_.problem(); }
  bool has_overlays() const override { return false; }
  std::unique_ptr<SandboxSession> NewSession() const override {
    return std::make_unique<Session>(real_);
  }
  absl::StatusOr<std::string> IdentifyTools(const v1::SandboxSettings& settings) const override {
    return real_.IdentifyTools(settings);
  }
  absl::StatusOr<bool> HasProgram(const v1::SandboxSettings& settings, const std::string& program,
                                  const Cancellation& cancellation) const override {
    return real_.HasProgram(settings, program, cancellation);
  }

 private:
  struct Session : SandboxSession {
    explicit Session(const Sandbox& sandbox) : real(sandbox) {}
    absl::StatusOr<v1::CommandRun> Run(const SandboxCommand& command,
                                       const Cancellation& cancellation) override {
      for (const Mount& mount : command.mounts)
        EXPECT_TRUE(mount.layers.empty() || mount.writable.empty());
      return real.Run(command, cancellation);
    }
    const Sandbox& real;
  };

  const Sandbox& real_;
};

class WorkspaceTest : public ::testing::TestWithParam<bool> {
 protected:
  WorkspaceTest() {
    *settings.mutable_sandbox() = DescribeSandbox(Must(Config::Parse("", "")), {});
  }

  Workspace Open(const std::string& commit) {
    settings.set_base_commit(commit);
    return Must(workspaces.Open(repository, settings, commit, context));
  }
  static std::string Run(Workspace& workspace, const std::string& script) {
    return Must(workspace.Run(script, "", absl::Seconds(60))).output_tail();
  }

  TempFolder folder = NewFolder();
  std::unique_ptr<Sandbox> real = MakeBubblewrapSandbox(folder.path(), {});
  WithoutOverlays plain{*real};
  Workspaces workspaces{{GetParam() ? *real : static_cast<const Sandbox&>(plain), *real},
                        folder.path(),
                        folder.path()};
  Repository repository = Must(Repository::Open(folder.path() / "repository"));
  Cancellation cancellation;
  StepContext context{.cancellation = cancellation, .scratch_parent = folder.path()};
  v1::WorkspaceSettings settings;
};

TEST_P(WorkspaceTest, TheSnapshotIsWhatGitWouldCommit) {
  Dice dice;
  const std::vector<std::string> paths = {
      "a",   "a/b",       "a/b/c",    "a/x.log",      "d",
      "d/e", "build/out", "kept.log", "d/.gitignore", "d/keep.log"};
  std::string commit = CommitFiles(repository, "",
                                   {{".gitignore", "*.log\n/build/\n!keep.log\n"},
                                    {"a/b/c", "c"},
                                    {"d/e", "#!e"},
                                    {"kept.log", "tracked"}});
  for (int round = 0; round < 40; ++round) {
    Workspace workspace = Open(commit);
    std::string history;
    for (int step = 0; step < 5; ++step) {
      const std::string path = dice.Pick(paths);
      const std::string script =
          dice.Pick<std::string>({"write", "remove", "rm -rf $p", "rm -rf $p; mkdir -p $p",
                                  "mkdir -p $(dirname $p); echo e >> $p", "chmod +x $p",
                                  "rm -rf $p; ln -s /nowhere $p", "mv $p " + dice.Pick(paths)});
      absl::StrAppend(&history, path, ": ", script, "\n");
      if (script == "write") {
        workspace.mutable_files().Write(path, "b\n").IgnoreError();
      } else if (script == "remove") {
        workspace.mutable_files().Remove(path).IgnoreError();
      } else {
        Run(workspace, absl::StrCat("p=", path, "; ", script));
      }
    }
    const std::string ours = Must(workspace.Snapshot());
    const std::string theirs =
        CleanText(Run(workspace, "git add --all 2>/dev/null; git write-tree"));
    ASSERT_EQ(ours, theirs) << history << ::testing::PrintToString(FilesOfTree(repository, ours))
                            << Run(workspace, "git ls-files");

    Workspace restored = Open(commit);
    Must(restored.Restore(ours));
    ASSERT_EQ(Must(restored.Snapshot()), ours) << history;
    commit = Must(repository.WriteCommit(ours, ScratchCommit(commit)));
  }
}

TEST_P(WorkspaceTest, WhatOneWorkspaceDoesNoOtherSees) {
  settings.set_prepare_command(
      "mkdir deps; echo ready > deps/lib; echo mangled > file; echo cached > ~/cache");
  const std::string commit =
      CommitFiles(repository, "", {{"file", "committed\n"}, {".gitignore", "deps\n"}});
  Workspace first = Open(commit);
  Run(first, "echo changed | tee file deps/lib ~/cache new");

  Workspace second = Open(commit);

  EXPECT_EQ(Run(second, "cat file deps/lib ~/cache; git status --short"),
            "committed\nready\ncached\n");
  EXPECT_EQ(Must(second.Snapshot()), Must(repository.ReadCommit(commit)).tree);
}

TEST_P(WorkspaceTest, NoFileToolReachesOutsideOrIntoWhatIsProtected) {
  const Path outside = folder.path() / "outside";
  WriteFiles(outside, {{"secret", "hush"}});
  Workspace workspace = Open(
      CommitFiles(repository, "", {{"committed", "-> " + outside.native()}, {"vault/x", "x"}}));
  Run(workspace, absl::StrCat("ln -s ", outside.native(), " made; ln -s ",
                              (outside / "secret").native(), " direct; mkfifo pipe"));
  const std::vector<Tool> tools = WorkspaceTools(workspace, {"vault"}, absl::InfiniteFuture());
  const auto call = [&](const char* tool, const std::string& path) {
    return Must(RunTool(
        tools,
        {"id", tool,
         DumpJson({{"path", path}, {"content", "x"}, {"old_text", "hush"}, {"new_text", "x"}})}));
  };

  for (const std::string& path : std::vector<std::string>{
           "committed/secret", "made/secret", "made/new", "direct", "pipe", outside / "secret",
           "../../outside/secret", ".git/config", std::string("direct\0x", 8), ""}) {
    for (const char* tool : {"read_file", "write_file", "edit_file"})
      EXPECT_TRUE(call(tool, path).is_error) << tool << " " << path;
  }
  for (const char* path : {".snodo/protocol.yml", "a/../vault/new", "/snodo/workspace/vault/x"})
    EXPECT_THAT(call("write_file", path).text, HasSubstr("protected"));
  EXPECT_THAT(Must(ListFolder(outside)), ElementsAre("secret"));
  EXPECT_EQ(Contents(outside / "secret"), "hush");
}

INSTANTIATE_TEST_SUITE_P(Overlays, WorkspaceTest, ::testing::Bool());

TEST(EditTest, ReplacesExactlyAndExplainsAMiss) {
  EXPECT_THAT(ReplaceText("\xE9 a\r\nb\r\nc\n", "a\nb", "x\ny", false),
              IsOkAndHolds("\xE9 x\r\ny\r\nc\n"));
  EXPECT_THAT(ReplaceText("a a", "a", "b", true), IsOkAndHolds("b b"));
  EXPECT_THAT(ReplaceText("a a", "a", "b", false), StatusIs(_, HasSubstr("2 times")));
  EXPECT_THAT(ReplaceText("x\n\tif a:\n\t\tb\n", "  if a:\n    b", "", false),
              StatusIs(_, HasSubstr("at line 2")));
}

}  // namespace
}  // namespace snodo::test
