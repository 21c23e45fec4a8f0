#include "cli/code/screen/markdown.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <cmark-gfm-extension_api.h>
#include <cmark-gfm.h>

#include <cwchar>
#include <memory>

#include "common/base/text.h"

// The header that declares this includes another, which the library does not install.
extern "C" void
cmark_gfm_core_extensions_ensure_registered();  // NOLINT(readability-identifier-naming)

namespace snodo::code {
namespace {

using Lines = std::vector<std::string>;

constexpr size_t kLeastWidth = 16;
// What nests deeper is shown as its source.
constexpr int kDeepest = 32;

// Text under SGR parameters, each of which has a semicolon before it.
struct Piece {
  std::string text;
  std::string style;
};
using Pieces = std::vector<Piece>;

std::string Styled(std::string_view text, std::string_view style) {
  return style.empty() ? std::string(text) : absl::StrCat("\x1b[0", style, "m", text, "\x1b[0m");
}

// After parsing, because an entity such as `&#27;` is a control character only then.
std::string Safe(const char* text) {
  return absl::StrReplaceAll(Printable(text == nullptr ? "" : text), {{"\t", "    "}});
}

size_t Columns(std::string_view text) {
  size_t columns = 0;
  for (std::mbstate_t state{}; !text.empty();) {
    wchar_t character = 0;
    const size_t bytes = std::mbrtowc(&character, text.data(), text.size(), &state);
    const bool valid = bytes > 0 && bytes <= text.size();
    columns += valid ? std::max(wcwidth(character), 0) : 1;
    text.remove_prefix(valid ? bytes : 1);
  }
  return columns;
}

std::vector<cmark_node*> Children(cmark_node* node) {
  std::vector<cmark_node*> children;
  for (cmark_node* child = cmark_node_first_child(node); child != nullptr;
       child = cmark_node_next(child))
    children.push_back(child);
  return children;
}

std::string Source(cmark_node* node) {
  const std::unique_ptr<char, decltype(&free)> text(
      cmark_render_plaintext(node, CMARK_OPT_DEFAULT, 0), free);
  return Safe(text.get());
}

void AddInlines(cmark_node* parent, const std::string& style, int depth, Pieces& pieces) {
  if (depth > kDeepest) return pieces.push_back({Source(parent), style});
  for (cmark_node* node : Children(parent)) {
    const std::string_view type = cmark_node_get_type_string(node);
    if (type == "softbreak" || type == "linebreak") {
      pieces.push_back({"\n"});
    } else if (const char* literal = cmark_node_get_literal(node)) {
      pieces.push_back({Safe(literal), type == "code" ? style + ";36" : style});
    } else {
      const char* more = type == "strong"          ? ";1"
                         : type == "emph"          ? ";3"
                         : type == "strikethrough" ? ";9"
                                                   : ";4";
      AddInlines(node, style + more, depth + 1, pieces);
      const std::string url = Safe(cmark_node_get_url(node));
      if (!url.empty() && (pieces.empty() || pieces.back().text != url))
        pieces.push_back({" (" + url + ")", ";2"});
    }
  }
}

struct Line {
  std::string text;
  size_t columns = 0;
};

// Breaks lines at spaces only.
std::vector<Line> Wrap(cmark_node* node, const std::string& style, size_t width) {
  Pieces pieces;
  AddInlines(node, style, 0, pieces);
  std::vector<Line> lines(1);
  Line word;
  size_t spaces = 0;
  const auto place_word = [&] {
    if (word.text.empty()) return;
    if (lines.back().columns > 0 && lines.back().columns + spaces + word.columns > width) {
      lines.emplace_back();
      spaces = 0;
    }
    lines.back().text.append(spaces, ' ').append(word.text);
    lines.back().columns += std::exchange(spaces, 0) + std::exchange(word, {}).columns;
  };
  for (const Piece& piece : pieces) {
    for (std::string_view rest = piece.text; !rest.empty();) {
      const std::string_view part = rest.substr(0, rest.find_first_of(" \n"));
      if (!part.empty()) {
        word.text += Styled(part, piece.style);
        word.columns += Columns(part);
      } else {
        place_word();
        spaces = rest[0] == ' ' ? spaces + 1 : 0;
        if (rest[0] == '\n') lines.emplace_back();
      }
      rest.remove_prefix(std::max<size_t>(part.size(), 1));
    }
  }
  place_word();
  return lines;
}

// The widest columns give way until the table fits.
std::vector<size_t> ColumnWidths(cmark_node* table, size_t width) {
  std::vector<size_t> widths(Children(cmark_node_first_child(table)).size());
  for (cmark_node* row : Children(table)) {
    const std::vector<cmark_node*> cells = Children(row);
    for (size_t i = 0; i < std::min(cells.size(), widths.size()); ++i)
      widths[i] = std::max(widths[i], Wrap(cells[i], "", width)[0].columns);
  }
  size_t total = 2 * widths.size();
  for (const size_t column : widths) total += column;
  for (; total > width + 2 && *std::ranges::max_element(widths) > kLeastWidth / 2; --total)
    --*std::ranges::max_element(widths);
  return widths;
}

Lines RenderTable(cmark_node* table, size_t width) {
  const std::vector<size_t> widths = ColumnWidths(table, width);
  Lines lines;
  for (cmark_node* row : Children(table)) {
    const bool heading = lines.empty();
    const std::vector<cmark_node*> cells = Children(row);
    std::vector<Line> joined(1);
    for (size_t i = 0, start = 0; i < std::min(cells.size(), widths.size());
         start += widths[i++] + 2) {
      const std::vector<Line> cell = Wrap(cells[i], heading ? ";1" : "", widths[i]);
      joined.resize(std::max(joined.size(), cell.size()));
      for (size_t j = 0; j < cell.size(); ++j) {
        const size_t gap = i == 0 ? 0 : std::max(start, joined[j].columns + 1) - joined[j].columns;
        joined[j].text.append(gap, ' ').append(cell[j].text);
        joined[j].columns += gap + cell[j].columns;
      }
    }
    for (Line& line : joined) lines.push_back(std::move(line.text));
    if (!heading) continue;
    std::string rule;
    for (const size_t column : widths) rule.append(rule.empty() ? 0 : 2, ' ').append(column, '-');
    lines.push_back(Styled(absl::StrReplaceAll(rule, {{"-", "─"}}), ";2"));
  }
  return lines;
}

Lines RenderBlock(cmark_node* node, size_t width, int depth);

// Its blocks, indented by `columns`: the first line under `first`, and the others under `others`.
void AddInside(cmark_node* node, const std::string& first, const std::string& others,
               size_t columns, size_t width, int depth, Lines& lines) {
  const size_t start = lines.size();
  for (cmark_node* child : Children(node)) {
    for (const std::string& line :
         RenderBlock(child, std::max(width, kLeastWidth + columns) - columns, depth + 1))
      lines.push_back((lines.size() == start ? first : others) + line);
  }
  if (lines.size() == start) lines.push_back(first);
}

Lines RenderBlock(cmark_node* node, size_t width, int depth) {
  const std::string_view type = cmark_node_get_type_string(node);
  Lines lines;
  if (type == "table") return RenderTable(node, width);
  if (type == "thematic_break") return {Styled("────────", ";2")};
  if (type == "code_block" || type == "html_block" || depth > kDeepest) {
    const std::string text = depth > kDeepest ? Source(node) : Safe(cmark_node_get_literal(node));
    for (const std::string_view line : absl::StrSplit(absl::StripSuffix(text, "\n"), '\n'))
      lines.push_back(Styled(line, type == "code_block" ? ";36" : ""));
  } else if (type == "block_quote") {
    AddInside(node, Styled("│ ", ";2"), Styled("│ ", ";2"), 2, width, depth, lines);
  } else if (type == "list") {
    int64_t number = cmark_node_get_list_start(node);
    const bool ordered = cmark_node_get_list_type(node) == CMARK_ORDERED_LIST;
    for (cmark_node* item : Children(node)) {
      const std::string marker = ordered ? absl::StrCat(number++, ". ") : "• ";
      const size_t columns = ordered ? marker.size() : 2;
      AddInside(item, marker, std::string(columns, ' '), columns, width, depth, lines);
    }
  } else {
    for (Line& line : Wrap(node, type == "heading" ? ";1;35" : "", width))
      lines.push_back(std::move(line.text));
  }
  return lines;
}

}  // namespace

RenderedMarkdown RenderMarkdown(std::string_view source, size_t width) {
  cmark_gfm_core_extensions_ensure_registered();
  const std::unique_ptr<cmark_parser, decltype(&cmark_parser_free)> parser(
      cmark_parser_new(CMARK_OPT_DEFAULT), cmark_parser_free);
  for (const char* name : {"table", "strikethrough"})
    cmark_parser_attach_syntax_extension(parser.get(), cmark_find_syntax_extension(name));
  cmark_parser_feed(parser.get(), source.data(), source.size());
  const std::unique_ptr<cmark_node, decltype(&cmark_node_free)> document(
      cmark_parser_finish(parser.get()), cmark_node_free);

  const std::vector<std::string_view> source_lines = absl::StrSplit(source, '\n');
  // The parser also ends a line at a lone CR, and then numbers them otherwise.
  const bool numbered_alike = source.find('\r') == std::string_view::npos;
  RenderedMarkdown rendered;
  int previous_start = 0;
  for (cmark_node* block : Children(document.get())) {
    if (!rendered.lines.empty()) rendered.lines.emplace_back();
    // Once a block has a whole first line, after a blank one, nothing can join it to the last.
    const int start = cmark_node_get_start_line(block);
    if (numbered_alike && previous_start > 0 && start > 1 && start < std::ssize(source_lines) &&
        absl::StripAsciiWhitespace(source_lines[start - 2]).empty()) {
      rendered.settled_bytes = source_lines[start - 1].data() - source.data();
      rendered.settled_lines = rendered.lines.size();
    }
    previous_start = start;
    std::ranges::move(RenderBlock(block, std::max(width, kLeastWidth), 0),
                      std::back_inserter(rendered.lines));
  }
  return rendered;
}

}  // namespace snodo::code
