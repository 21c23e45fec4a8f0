// How the dashboard fits text to a terminal, and keeps the reader's place.
#include "cli/dashboard/panes/pane.h"
#include "common/base/text.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

using dashboard::List;
using dashboard::Motion;

std::string RandomText(Dice& dice) {
  std::string text;
  for (int i = dice.Below(40); i > 0; --i)
    text += dice.Pick<std::string>(
        {"a", "word", " ", "   ", "漢", "e\u0301", "\t", "\x1b[2J", "\r", "\xff", "\u202e"});
  return text;
}

std::string WithoutBlanks(std::string text) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t'; });
  return text;
}

List ListOf(const std::vector<std::string>& ids) {
  List list{.follows_top = true};
  for (const std::string& id : ids) list.rows.push_back({id, {{id}}});
  return list;
}

TEST(PanesTest, AnyTextFitsItsCellsIsPrintableAndLosesNothingByWrapping) {
  Dice dice;
  for (int round = 0; round < 2000; ++round) {
    const std::string text = RandomText(dice);
    const int width = 4 + dice.Below(30);
    SCOPED_TRACE(absl::StrCat(width, " ", Printable(text)));

    const std::string fitted = dashboard::Fit(text, width);
    ASSERT_EQ(dashboard::WidthOf(fitted), width);
    ASSERT_EQ(Printable(fitted), fitted);
    std::string joined;
    for (const std::string& row : dashboard::Wrap(text, width)) {
      ASSERT_LE(dashboard::WidthOf(row), width);
      ASSERT_TRUE(joined.empty() || row.starts_with("  "));
      joined += row;
    }
    ASSERT_EQ(WithoutBlanks(joined), WithoutBlanks(Printable(text)));
  }
}

TEST(PanesTest, TheChosenRowIsAlwaysTheOneThatIsDrawnAsChosen) {
  Dice dice;
  dashboard::ListPane pane;
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::string> ids;
    for (char id = 'a'; id <= 'z'; ++id) {
      if (!dice.OneIn(3)) ids.emplace_back(1, id);
    }
    pane.Show(ListOf(ids), /*may_follow=*/dice.OneIn(2));
    pane.Move(static_cast<Motion>(dice.Below(6)));
    const int height = 1 + dice.Below(12);

    const dashboard::Picture picture = pane.Draw(10, height);

    ASSERT_LE(std::ssize(picture.lines), height);
    ASSERT_EQ(WithoutBlanks(picture.lines.at(picture.chosen)[0].text), pane.chosen());
  }
}

TEST(PanesTest, TheCursorFollowsTheNewestRowOnlyUntilTheReaderMoves) {
  dashboard::ListPane pane;
  pane.Show(ListOf({"b", "a"}), /*may_follow=*/true);
  pane.Show(ListOf({"c", "b", "a"}), /*may_follow=*/true);
  EXPECT_EQ(pane.chosen(), "c");

  pane.Move(Motion::kDown);
  pane.Show(ListOf({"d", "c", "b", "a"}), /*may_follow=*/true);

  EXPECT_EQ(pane.chosen(), "b");
}

}  // namespace
}  // namespace snodo::test
