// The prose of a Markdown document, block by block.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace snodo {

struct MarkdownBlock {
  // From 1 for a heading; 0 for a paragraph or a list item.
  int level = 0;
  // Its lines, without their indentation and the marks of headings, lists and quotations.
  std::string text;
};

struct Markdown {
  std::string front_matter;
  // Code, tables, comments, rules and link definitions are left out.
  std::vector<MarkdownBlock> blocks;
};

// `text` has LF line ends.
Markdown ParseMarkdown(std::string_view text);

// Leaves what is in backticks as it is.
std::string WithoutBold(std::string_view text);

}  // namespace snodo
