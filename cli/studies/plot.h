// Line charts, side by side, as one SVG image.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace snodo {

struct Chart {
  struct Series {
    std::string name;
    // In order of x. Each y is a fraction, shown as a percentage.
    std::vector<std::pair<double, double>> points;
  };

  std::string title;
  std::string x_label;
  // The same names in every chart of an image, and at most four.
  std::vector<Series> series;
};

// No text may hold `<` or `&`.
std::string DrawSvg(const std::string& caption, const std::vector<Chart>& charts);

}  // namespace snodo
