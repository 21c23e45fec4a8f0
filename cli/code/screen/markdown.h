// Renders a model's Markdown for a terminal. The only escapes in the result are our own colours.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace snodo::code {

struct RenderedMarkdown {
  std::vector<std::string> lines;
  // This much of the source gives this many of the lines, whatever is appended to it.
  size_t settled_bytes = 0;
  size_t settled_lines = 0;
};

// Prose is wrapped to `width` columns. Code is not, so that it can be copied.
RenderedMarkdown RenderMarkdown(std::string_view source, size_t width);

}  // namespace snodo::code
