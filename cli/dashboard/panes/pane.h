// One box of the screen: what it holds, and where its reader is in it.
#pragma once

#include <string>
#include <vector>

#include "cli/dashboard/panes/cells.h"

namespace snodo::dashboard {

struct Row {
  // Lets the cursor stay on it while others come and go.
  std::string id;
  Line cells;
};

// Rows in columns, one of them chosen. Columns are cut from the right.
struct List {
  std::string title;
  // What the rows are about. When it changes, the cursor goes back to the top.
  std::string subject;
  std::vector<std::string> headings;
  std::vector<Row> rows;
  std::string if_empty;
  // There are rows beyond these.
  bool has_more = false;
  // Until the reader moves, the cursor is on whichever row is first.
  bool follows_top = false;
};

// Lines that wrap and scroll.
struct Text {
  // Adds each line of `text`.
  void Add(std::string_view text, Tone tone = Tone::kPlain);

  std::string title;
  std::string subject;
  std::vector<Span> lines;
  std::string if_empty;
  // Shows the last lines, unless the reader has scrolled up.
  bool follows_end = false;
};

enum class Motion { kUp, kDown, kPageUp, kPageDown, kTop, kBottom };

// A pane's contents at one size.
struct Picture {
  std::string title;
  // Such as `3/20`; may be empty.
  std::string position;
  std::vector<Line> lines;
  // The index of the chosen one, or -1.
  int chosen = -1;
};

class Pane {
 public:
  virtual ~Pane() = default;

  virtual void Move(Motion motion) = 0;
  virtual Picture Draw(int width, int height) = 0;

  // Only rows that hold this are shown, in any letter case. Takes effect with the next contents.
  std::string filter;

 protected:
  bool Passes(std::string_view text) const;
  // `position` after the motion, from 0 to `last`.
  int Moved(int position, Motion motion, int last) const;
  Picture Blank(const std::string& title, const std::string& if_empty, bool is_empty,
                int width) const;

  // How many rows were last drawn, and the index of the first.
  int height_ = 1;
  int top_ = 0;
};

class ListPane : public Pane {
 public:
  // With `may_follow` false the cursor stays on its row, whatever the list asks.
  void Show(List list, bool may_follow);
  void Move(Motion motion) override;
  Picture Draw(int width, int height) override;

  // Empty if no row is shown.
  std::string chosen() const { return list_.rows.empty() ? "" : chosen_; }
  bool is_at_end() const { return cursor_ + 1 >= std::ssize(list_.rows); }

 private:
  List list_;
  bool had_rows_ = false;
  std::string chosen_;
  int cursor_ = 0;
  bool moved_ = false;
};

class TextPane : public Pane {
 public:
  void Show(Text text);
  void Move(Motion motion) override;
  Picture Draw(int width, int height) override;

 private:
  int LastTop() const { return std::max(0, static_cast<int>(rows_.size()) - height_); }

  Text text_;
  bool had_lines_ = false;
  bool scrolled_up_ = false;
  // The lines, wrapped to `width_`, which is 0 if they have changed since.
  std::vector<Span> rows_;
  int width_ = 0;
};

}  // namespace snodo::dashboard
