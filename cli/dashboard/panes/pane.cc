#include "cli/dashboard/panes/pane.h"

#include "common/base/text.h"

namespace snodo::dashboard {
namespace {

constexpr int kGap = 2;

// Every column but the last is as wide as its widest cell, within reason.
std::vector<int> ColumnWidths(const std::vector<const Line*>& lines, int width) {
  std::vector<int> widths;
  for (const Line* line : lines) {
    widths.resize(std::max(widths.size(), line->size()));
    for (size_t i = 0; i + 1 < line->size(); ++i)
      widths[i] = std::max(widths[i], std::min(WidthOf((*line)[i].text), std::max(width / 2, 26)));
  }
  return widths;
}

// A line's last cell takes all the room that is left.
Line InColumns(const Line& cells, const std::vector<int>& widths, int width) {
  Line line;
  for (size_t i = 0; i < cells.size() && width > 0; ++i) {
    const bool last = i + 1 == cells.size() || widths[i] + 2 * kGap >= width;
    line.push_back(
        {last ? Fit(cells[i].text, width) : Fit(cells[i].text, widths[i]).append(kGap, ' '),
         cells[i].tone});
    width = last ? 0 : width - widths[i] - kGap;
  }
  return line;
}

}  // namespace

void Text::Add(std::string_view text, Tone tone) {
  const std::string printable = Printable(text);
  for (const std::string_view line : absl::StrSplit(absl::StripSuffix(printable, "\n"), '\n'))
    lines.push_back({std::string(line), tone});
}

bool Pane::Passes(std::string_view text) const { return absl::StrContainsIgnoreCase(text, filter); }

int Pane::Moved(int position, Motion motion, int last) const {
  const int page = std::max(1, height_ - 1);
  const std::map<Motion, int> steps = {{Motion::kUp, -1},         {Motion::kDown, 1},
                                       {Motion::kPageUp, -page},  {Motion::kPageDown, page},
                                       {Motion::kTop, -position}, {Motion::kBottom, last}};
  return std::clamp(position + steps.at(motion), 0, last);
}

Picture Pane::Blank(const std::string& title, const std::string& if_empty, bool is_empty,
                    int width) const {
  Picture picture{title};
  for (std::string& row : Wrap(is_empty ? if_empty : "Nothing matches the filter.", width))
    picture.lines.push_back({{std::string(absl::StripLeadingAsciiWhitespace(row)), Tone::kFaint}});
  return picture;
}

void ListPane::Show(List list, bool may_follow) {
  if (list.subject != list_.subject) {
    chosen_.clear();
    cursor_ = 0;
    moved_ = false;
  }
  list_ = std::move(list);
  std::vector<Row>& rows = list_.rows;
  had_rows_ = !rows.empty();
  std::erase_if(rows, [&](const Row& row) {
    return std::ranges::none_of(row.cells, [&](const Span& cell) { return Passes(cell.text); });
  });
  if (rows.empty()) return;
  const auto kept = std::ranges::find(rows, chosen_, &Row::id);
  cursor_ = list_.follows_top && may_follow && !moved_ ? 0
            : kept != rows.end() ? static_cast<int>(kept - rows.begin())
                                 : std::min(cursor_, static_cast<int>(rows.size()) - 1);
  chosen_ = rows[cursor_].id;
}

void ListPane::Move(Motion motion) {
  if (list_.rows.empty()) return;
  cursor_ = Moved(cursor_, motion, static_cast<int>(list_.rows.size()) - 1);
  chosen_ = list_.rows[cursor_].id;
  moved_ = motion != Motion::kTop;
}

Picture ListPane::Draw(int width, int height) {
  if (list_.rows.empty()) return Blank(list_.title, list_.if_empty, !had_rows_, width);
  Line headings;
  headings.reserve(list_.headings.size());
  for (const std::string& heading : list_.headings) headings.push_back({heading, Tone::kFaint});
  std::vector<const Line*> shown;
  if (!headings.empty() && height > 1) shown.push_back(&headings);
  const int count = static_cast<int>(list_.rows.size());
  height_ = std::max(1, height - static_cast<int>(shown.size()));
  top_ = std::clamp(std::min(top_, count - height_), std::max(0, cursor_ - height_ + 1), cursor_);
  Picture picture{.title = list_.title,
                  .position = absl::StrCat(cursor_ + 1, "/", count, list_.has_more ? "+" : ""),
                  .chosen = static_cast<int>(shown.size()) + cursor_ - top_};
  for (int i = top_; i < std::min(count, top_ + height_); ++i)
    shown.push_back(&list_.rows[i].cells);
  const std::vector<int> widths = ColumnWidths(shown, width);
  for (const Line* cells : shown) picture.lines.push_back(InColumns(*cells, widths, width));
  return picture;
}

void TextPane::Show(Text text) {
  if (text.subject != text_.subject) {
    top_ = 0;
    scrolled_up_ = false;
  }
  had_lines_ = !text.lines.empty();
  std::erase_if(text.lines, [&](const Span& line) { return !Passes(line.text); });
  if (text.lines != text_.lines) width_ = 0;
  text_ = std::move(text);
}

void TextPane::Move(Motion motion) {
  top_ = Moved(top_, motion, LastTop());
  scrolled_up_ = top_ < LastTop();
}

Picture TextPane::Draw(int width, int height) {
  if (text_.lines.empty()) return Blank(text_.title, text_.if_empty, !had_lines_, width);
  if (std::exchange(width_, width) != width) {
    rows_.clear();
    for (const Span& line : text_.lines) {
      for (std::string& row : Wrap(line.text, width)) rows_.push_back({std::move(row), line.tone});
    }
  }
  height_ = std::max(1, height);
  top_ = text_.follows_end && !scrolled_up_ ? LastTop() : std::min(top_, LastTop());
  const int end = std::min(top_ + height_, static_cast<int>(rows_.size()));
  Picture picture{text_.title,
                  LastTop() > 0 ? absl::StrCat(top_ + 1, "-", end, " of ", rows_.size()) : ""};
  for (int i = top_; i < end; ++i) picture.lines.push_back({rows_[i]});
  return picture;
}

}  // namespace snodo::dashboard
