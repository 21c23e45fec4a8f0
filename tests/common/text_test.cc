#include "common/base/text.h"

#include "common/base/process.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

std::string RandomText(Dice& dice) {
  std::string text;
  for (int i = dice.Below(12); i > 0; --i) {
    text += dice.Pick<std::string>({"a", " ", "\n", "\r", "\x1b", "\xC2\x9B", "\xE2\x80\xAE",
                                    "\xE2\x82", "\xFF", "é", "😀", "'", "\"", "\\", "$(x)"});
  }
  return text;
}

TEST(TextTest, NoBytesCanControlTheTerminal) {
  Dice dice;
  for (int i = 0; i < 5000; ++i) {
    const std::string shown = Printable(RandomText(dice) + std::string(dice.Below(2), '\0'));
    ASSERT_TRUE(IsUtf8(shown));
    ASSERT_EQ(shown.find_first_of(std::string_view("\0\r\x1b", 3)), std::string::npos);
    ASSERT_THAT(shown, AllOf(Not(HasSubstr("\xC2\x9B")), Not(HasSubstr("\xE2\x80\xAE"))));
  }
  EXPECT_EQ(Printable("naïve\t日本 — 😀\r\n"), "naïve\t日本 — 😀\n");
}

TEST(TextTest, TwoPathsNeverLookAlike) {
  Dice dice;
  std::map<std::string, std::string> paths;
  for (int i = 0; i < 5000; ++i) {
    const std::string path = RandomText(dice);
    ASSERT_EQ(paths.emplace(PrintablePath(path), path).first->second, path);
  }
}

TEST(TextTest, AQuotedWordReachesAShellUnchanged) {
  Dice dice;
  for (int i = 0; i < 50; ++i) {
    const std::string word = RandomText(dice);
    ASSERT_EQ(Must(RunProcess({.argv = {"sh", "-c", "printf %s " + ShellQuote(word)}})).out, word);
  }
}

TEST(TextTest, CutsNeverSplitACharacter) {
  for (size_t bytes = 0; bytes < 12; ++bytes) {
    EXPECT_TRUE(IsUtf8(Head("aé😀日b", bytes)) && IsUtf8(Tail("aé😀日b", bytes))) << bytes;
  }
}

}  // namespace
}  // namespace snodo::test
