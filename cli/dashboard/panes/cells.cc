#include "cli/dashboard/panes/cells.h"

#include <ftxui/screen/string.hpp>

#include "common/base/text.h"

namespace snodo::dashboard {
namespace {

// A string for each cell. That of a wide character's second cell is empty.
using Cells = std::vector<std::string>;

Cells CellsOf(std::string_view text) {
  return ftxui::Utf8ToGlyphs(absl::StrReplaceAll(Printable(text), {{"\n", " "}, {"\t", "    "}}));
}

std::string Join(const Cells& cells, int start, int end) {
  return absl::StrJoin(cells.begin() + start, cells.begin() + end, "");
}

// `end`, unless that would split a wide character.
int WholeUpTo(const Cells& cells, int end) { return cells[end].empty() ? end - 1 : end; }

}  // namespace

int WidthOf(std::string_view text) { return static_cast<int>(CellsOf(text).size()); }

std::string Fit(std::string_view text, int width) {
  if (width <= 0) return "";
  const Cells cells = CellsOf(text);
  const int size = static_cast<int>(cells.size());
  if (size <= width) return Join(cells, 0, size).append(width - size, ' ');
  const int end = WholeUpTo(cells, width - 1);
  return Join(cells, 0, end).append("…").append(width - 1 - end, ' ');
}

std::vector<std::string> Wrap(std::string_view line, int width) {
  constexpr int kNarrowest = 4;
  width = std::max(width, kNarrowest);
  const Cells cells = CellsOf(line);
  const int size = static_cast<int>(cells.size());
  const int indent = static_cast<int>(
      std::ranges::find_if(cells, [](const std::string& cell) { return cell != " "; }) -
      cells.begin());
  std::vector<std::string> rows;
  for (int start = 0, margin = 0; start < size || rows.empty();
       margin = std::min(indent + 2, width / 2)) {
    int end = std::min(start + width - margin, size);
    if (end < size) {
      int after_space = end;
      while (after_space > start && cells[after_space - 1] != " ") --after_space;
      end = after_space - start > (end - start) / 2 ? after_space : WholeUpTo(cells, end);
    }
    rows.push_back(std::string(margin, ' ') + Join(cells, start, end));
    start = end;
  }
  return rows;
}

}  // namespace snodo::dashboard
