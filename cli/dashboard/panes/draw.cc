#include "cli/dashboard/panes/draw.h"

#include "common/base/process.h"

namespace snodo::dashboard {
namespace {

using ftxui::Element;
using ftxui::Elements;

// Below this size, only the focused pane is shown.
constexpr int kLeastWidth = 60;
constexpr int kLeastHeight = 14;

Element Styled(Element element, Tone tone) {
  static const bool kColoured = GetEnv("NO_COLOR").empty();
  static const std::map<Tone, ftxui::Color::Palette16> kColours = {
      {Tone::kGood, ftxui::Color::Green},
      {Tone::kWarn, ftxui::Color::Yellow},
      {Tone::kBad, ftxui::Color::Red},
      {Tone::kAccent, ftxui::Color::Cyan}};
  if (tone == Tone::kFaint) return ftxui::dim(std::move(element));
  if (tone == Tone::kStrong) return ftxui::bold(std::move(element));
  if (tone == Tone::kPlain || !kColoured) return element;
  return ftxui::color(kColours.at(tone), std::move(element));
}

// Exactly `width` cells.
Element DrawLine(const Line& line, int width) {
  Elements spans;
  for (const Span& span : line) {
    const int taken = std::min(WidthOf(span.text), width);
    spans.push_back(Styled(ftxui::text(Fit(span.text, taken)), span.tone));
    width -= taken;
  }
  spans.push_back(ftxui::text(Fit("", width)));
  return ftxui::hbox(std::move(spans));
}

int WidthOfLine(const Line& line) {
  int width = 0;
  for (const Span& span : line) width += WidthOf(span.text);
  return width;
}

Element Sized(Element element, int width, int height) {
  return std::move(element) | ftxui::size(ftxui::WIDTH, ftxui::EQUAL, width) |
         ftxui::size(ftxui::HEIGHT, ftxui::EQUAL, height);
}

Element DrawPane(Pane& pane, bool focused, int width, int height) {
  // The border, and a cell within it on each side.
  Picture picture = pane.Draw(width - 4, height - 2);
  Elements rows;
  for (Line& line : picture.lines) {
    if (std::ssize(rows) >= height - 2) break;
    const bool chosen = std::ssize(rows) == picture.chosen;
    line.insert(line.begin(), {chosen ? "›" : " "});
    for (Span& span : line) span.tone = chosen && focused ? Tone::kPlain : span.tone;
    const Element row = DrawLine(line, width - 2);
    rows.push_back(chosen && focused ? ftxui::inverted(row) : row);
  }
  Line title = {{" " + picture.title + " ", focused ? Tone::kStrong : Tone::kPlain}};
  if (!picture.position.empty()) title.push_back({picture.position + " ", Tone::kFaint});
  if (!pane.filter.empty()) title.push_back({"/" + pane.filter + " ", Tone::kAccent});
  return Sized(ftxui::window(DrawLine(title, std::min(WidthOfLine(title), width - 2)),
                             ftxui::vbox(std::move(rows)), focused ? ftxui::HEAVY : ftxui::ROUNDED),
               width, height);
}

// Sizes by weight, which add up to `total`.
template <typename Part>
std::vector<int> Share(const std::vector<Part>& parts, int total) {
  int weights = 0;
  for (const Part& part : parts) weights += part.weight;
  std::vector<int> sizes;
  sizes.reserve(parts.size());
  for (const Part& part : parts) {
    total -= sizes.emplace_back(total * part.weight / weights);
    weights -= part.weight;
  }
  return sizes;
}

}  // namespace

Element DrawBar(const Line& left, const Line& right, int width) {
  const int right_width = std::min(WidthOfLine(right), width);
  return ftxui::hbox({DrawLine(left, width - right_width), DrawLine(right, right_width)});
}

Element DrawPage(const Page& page, int width, int height) {
  if (page.zoomed || width < kLeastWidth || height < kLeastHeight)
    return DrawPane(page.focused(), /*focused=*/true, std::max(width, 8), std::max(height, 3));
  const std::vector<int> heights = Share(page.bands(), height);
  Elements bands;
  for (const Page::Band& band : page.bands()) {
    const std::vector<int> widths = Share(band.slots, width);
    Elements panes;
    panes.reserve(band.slots.size());
    for (const Page::Slot& slot : band.slots)
      panes.push_back(DrawPane(*slot.pane, slot.pane == &page.focused(), widths[panes.size()],
                               heights[bands.size()]));
    bands.push_back(ftxui::hbox(std::move(panes)));
  }
  return ftxui::vbox(std::move(bands));
}

}  // namespace snodo::dashboard
