#include "common/git/diff.h"
#include "common/git/merge.h"
#include "common/git/pack.h"
#include "tests/support/commits.h"

namespace snodo::test {
namespace {

class GitTest : public ::testing::Test {
 protected:
  std::string Pack(const std::string& commit, const std::vector<std::string>& held) {
    std::string pack;
    Must(WritePack(sender, commit, held, [&](std::string_view bytes) {
      pack.append(bytes);
      return absl::OkStatus();
    }));
    return pack;
  }
  absl::Status Import(const std::string& pack) {
    return ImportPack(receiver, [&](const ByteSink& sink) { return sink(pack); });
  }
  std::string Render(const std::string& before, const std::string& after) {
    const std::string base = CommitFiles(sender, "", {{"f", before}});
    return Must(
        Must(FilePatch::Create(
                 sender,
                 Must(DiffCommits(sender, base, CommitFiles(sender, base, {{"f", after}}))).at(0)))
            .Render());
  }

  TempFolder folder = NewFolder();
  Repository sender = Must(Repository::Open(folder.path() / "sender"));
  Repository receiver = Must(Repository::Open(folder.path() / "receiver"));
};

TEST_F(GitTest, AReceivedCommitAlwaysHasItsWholeTree) {
  Dice dice;
  std::vector<std::string> commits = {""};
  std::vector<std::string> held;
  for (int i = 0; i < 200; ++i) {
    const std::string parent = dice.OneIn(5) ? dice.Pick(commits) : commits.back();
    commits.push_back(
        CommitFiles(sender, parent,
                    {{dice.Pick<std::string>({"a", "a/b", "a/b/c", "a.b", "d/e"}),
                      dice.Pick<std::string>({kDeleted, "-> a", "#!x", absl::StrCat(i)})}}));
    if (!dice.OneIn(8)) continue;
    ASSERT_THAT(Import(Pack(commits.back(), held)), IsOk());
    held.insert(held.begin(), commits.back());
    for (const CommitInfo& commit : Must(receiver.History(commits.back(), 100))) {
      ASSERT_EQ(FilesOfTree(receiver, commit.tree), FilesOfTree(sender, commit.tree));
    }
  }
}

TEST_F(GitTest, APackFollowsTheChangeAndOneThatLacksObjectsIsNoticed) {
  Files many;
  for (int i = 0; i < 1500; ++i) many[absl::StrCat(i % 30, "/", i)] = absl::StrCat("file ", i);
  const std::string base = CommitFiles(sender, "", many);
  const std::string next = CommitFiles(sender, base, {{"3/3", "changed"}});
  const std::string small = Pack(next, {base});
  EXPECT_LT(small.size(), 4000U);

  EXPECT_THAT(Import(small.substr(0, small.size() - 5)), Not(IsOk()));
  EXPECT_FALSE(receiver.Has(next));
  ASSERT_THAT(Import(small), IsOk());
  EXPECT_THAT(VerifyComplete(receiver, next, ""), Not(IsOk()));
  ASSERT_THAT(Import(Pack(base, {})), IsOk());
  EXPECT_THAT(VerifyComplete(receiver, next, ""), IsOk());
}

TEST_F(GitTest, ATreeThatCouldLeaveItsCheckoutIsRefused) {
  const git_oid blob = ToOid(Must(sender.WriteBlob("x")));
  for (const std::string name : {"..", ".GIT", "a/b"}) {
    const std::string raw =
        absl::StrCat("100644 ", name, std::string(1, '\0'),
                     std::string_view(reinterpret_cast<const char*>(blob.id), 20));
    git_oid tree;
    Must(
        GitStatus(git_odb_write(&tree, sender.objects(), raw.data(), raw.size(), GIT_OBJECT_TREE)));
    EXPECT_THAT(sender.ReadTree(ToHex(tree)), StatusIs(StatusCode::kInvalidArgument)) << name;
  }
}

TEST_F(GitTest, ADiffShowsWhatWouldOtherwiseBeInvisible) {
  EXPECT_THAT(Render("a\r\nb\r\n", "a\r\nc\r\n"), HasSubstr(" a\n-b\n+c\n"));
  EXPECT_THAT(Render("a\n", "a\r\n"), HasSubstr("-a\n+a\\x0d\n"));
  EXPECT_THAT(Render("a\n", "a"), HasSubstr("+a\n\\ No newline"));
  EXPECT_THAT(Render("a\n", "\xFF\xFE\nrun_this()\n"), HasSubstr("+run_this()"));
  EXPECT_THAT(Render("a\n", "\xFF\xFE\nrun_this()\n" + std::string(40, '\0')),
              HasSubstr("not text"));
  EXPECT_THAT(Render("a\n", std::string("\x89PNG\0\0", 6)), HasSubstr("not text: 6 bytes"));
}

TEST_F(GitTest, ReapplyingMergesLinesAndNamesConflicts) {
  const std::string base = CommitFiles(sender, "", {{"f", "1\n2\n3\n4\n5\n"}});
  const std::string task = CommitFiles(sender, base, {{"f", "one\n2\n3\n4\n5\n"}});

  const Reapplied clean =
      Must(Reapply(sender, base, task, CommitFiles(sender, base, {{"f", "1\n2\n3\n4\nfive\n"}})));
  const Reapplied clash =
      Must(Reapply(sender, base, task, CommitFiles(sender, base, {{"f", kDeleted}})));

  EXPECT_EQ(FilesOfTree(sender, clean.tree)["f"], "one\n2\n3\n4\nfive\n");
  EXPECT_THAT(clash.conflicting_paths, ElementsAre("f"));
}

}  // namespace
}  // namespace snodo::test
