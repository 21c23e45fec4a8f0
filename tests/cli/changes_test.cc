#include "cli/record/changes.h"

#include "common/evidence/attestation.h"
#include "common/evidence/patch_id.h"
#include "common/git/diff.h"
#include "tests/support/commits.h"

namespace snodo::test {
namespace {

std::string RandomContents(Dice& dice) {
  std::string text = dice.Pick<std::string>({"", "", "", "#!", "-> "});
  if (text == "-> ") return absl::StrCat(text, "target", dice.Below(3));
  for (int lines = dice.Below(14); lines > 0; --lines)
    text += dice.Pick<std::string>({"a\n", "b\n", "  c\n", "\n", "}\r\n", "-- x\n", "++ y\n",
                                    "@@\n", "diff --git a b\n", "\\ z\n", std::string("\0\n", 2)});
  return dice.OneIn(3) ? text + "unended" : text;
}

TEST(ChangesTest, GitGivesThePatchIdThatTheControllersDiffGives) {
  Dice dice;
  const TempFolder folder = NewFolder();
  Repository repository = Must(Repository::Open(folder.path() / "store.git"));
  const auto random_tree = [&] {
    Files files = {{"kept", "same\n"}};
    for (const char* name : {"a", "a.b", "a-b", "é :\tq"}) {
      if (!dice.OneIn(4))
        files[absl::StrCat(name, dice.OneIn(3) ? "/in" : "")] = RandomContents(dice);
    }
    return CommitFiles(repository, "", files);
  };
  const UserRepository git(repository.path());
  std::map<std::string, std::string> bases;
  std::map<std::string, std::string> path_hashes;
  for (int i = 0; i < 100; ++i) {
    const std::string before = random_tree();
    const std::string after = random_tree();
    PatchId id;
    std::vector<std::string> paths;
    for (const Delta& delta : Must(DiffCommits(repository, before, after))) {
      id.AddFile(delta.before.mode, delta.after.mode, paths.emplace_back(delta.path));
      const FilePatch patch = Must(FilePatch::Create(repository, delta));
      for (const PatchLine& line : patch.lines()) {
        if (line.origin == '+' || line.origin == '-') id.AddLine(line.origin, line.text);
      }
    }
    ASSERT_THAT(ReadPatchId(git, before, after), IsOkAndHolds(id.Finish()))
        << Must(git.Run({"diff", "--text", before, after}));
    if (paths.empty()) continue;
    bases[after] = before;
    path_hashes[after] = HashPaths(paths);
  }
  EXPECT_THAT(HashChangedPaths(git, bases), IsOkAndHolds(path_hashes));
}

}  // namespace
}  // namespace snodo::test
