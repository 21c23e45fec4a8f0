// Fits text to a terminal's cells. All text reaches the screen through here, and is made printable.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace snodo::dashboard {

enum class Tone { kPlain, kFaint, kStrong, kGood, kWarn, kBad, kAccent };

struct Span {
  bool operator==(const Span&) const = default;

  std::string text;
  Tone tone = Tone::kPlain;
};
using Line = std::vector<Span>;

// Of the text on one line.
int WidthOf(std::string_view text);

// On one line of exactly `width` cells: padded, or cut with an ellipsis.
std::string Fit(std::string_view text, int width);

// One line as rows of at most `width` cells, broken after a space where there is one. Nothing is
// dropped. Later rows are indented further than the first, so that none passes for a line of its
// own.
std::vector<std::string> Wrap(std::string_view line, int width);

}  // namespace snodo::dashboard
