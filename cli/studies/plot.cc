#include "cli/studies/plot.h"

#include <absl/strings/str_format.h>

#include <array>
#include <cmath>

namespace snodo {
namespace {

constexpr double kWidth = 860;
constexpr double kHeight = 420;
constexpr double kTop = 70;
constexpr double kBottom = 330;
constexpr double kLeftMargin = 64;
constexpr double kRightMargin = 28;
constexpr double kLegendPitch = 150;

// Series often coincide, so each is thinner than the one beneath it, and dashed differently.
constexpr std::array kStrokes = {R"(stroke="#0072b2" stroke-width="5")",
                                 R"(stroke="#e69f00" stroke-width="3.5")",
                                 R"(stroke="#222222" stroke-width="2" stroke-dasharray="7 5")",
                                 R"(stroke="#cc79a7" stroke-width="2" stroke-dasharray="3 3")"};

std::string Text(double x, double y, const char* anchor, std::string_view text, int size = 13) {
  return absl::StrFormat(
      "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\" font-size=\"%d\">%s</text>\n", x, y, anchor,
      size, text);
}

std::string Line(double x1, double y1, double x2, double y2, const char* stroke) {
  return absl::StrFormat("<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\" %s/>\n", x1, y1, x2,
                         y2, stroke);
}

// The least of 1, 2 and 5 times a power of ten that cuts `span` into at most five parts.
double TickStep(double span) {
  const double power = std::pow(10, std::floor(std::log10(span / 5)));
  for (const double factor : {1, 2, 5}) {
    if (span / (factor * power) < 5.001) return factor * power;
  }
  return 10 * power;
}

std::string DrawChart(const Chart& chart, double left, double right) {
  const double first = chart.series[0].points.front().first;
  const double last = chart.series[0].points.back().first;
  double highest = 0.001;
  bool whole_numbers = true;
  for (const Chart::Series& series : chart.series) {
    for (const auto& [x, y] : series.points) {
      highest = std::max(highest, y);
      whole_numbers &= x == std::floor(x);
    }
  }
  const double y_step = TickStep(highest);
  const int y_ticks = static_cast<int>(std::ceil(highest / y_step - 1e-9));
  const auto across = [&](double x) {
    return std::lerp(left, right, (x - first) / (last - first));
  };
  const auto down = [&](double y) { return std::lerp(kBottom, kTop, y / (y_ticks * y_step)); };

  std::string svg = Text((left + right) / 2, kTop - 14, "middle", chart.title, 15);
  svg += Text((left + right) / 2, kBottom + 42, "middle", chart.x_label);
  for (int tick = 0; tick <= y_ticks; ++tick) {
    const double y = down(tick * y_step);
    svg += Line(left, y, right, y, tick == 0 ? R"(stroke="#555555")" : R"(stroke="#dddddd")");
    svg += Text(left - 8, y + 4, "end", absl::StrFormat("%g%%", 100 * tick * y_step));
  }
  const double x_step = std::max(TickStep(last - first), whole_numbers ? 1.0 : 0.0);
  for (int tick = static_cast<int>(std::ceil(first / x_step - 1e-9)); tick * x_step < last + 1e-9;
       ++tick) {
    const double x = across(tick * x_step);
    svg += Line(x, kBottom, x, kBottom + 5, R"(stroke="#555555")");
    svg += Text(x, kBottom + 20, "middle", absl::StrFormat("%g", std::abs(tick * x_step)));
  }
  for (size_t i = 0; i < chart.series.size(); ++i) {
    absl::StrAppendFormat(&svg, R"(<polyline fill="none" %s points=")", kStrokes.at(i));
    for (const auto& [x, y] : chart.series[i].points)
      absl::StrAppendFormat(&svg, "%.1f,%.1f ", across(x), down(y));
    svg += "\"/>\n";
  }
  return svg;
}

}  // namespace

std::string DrawSvg(const std::string& caption, const std::vector<Chart>& charts) {
  std::string svg = absl::StrFormat(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%1$g\" height=\"%2$g\" viewBox=\"0 0 %1$g "
      "%2$g\" font-family=\"sans-serif\" role=\"img\">\n<title>%3$s</title>\n"
      "<rect width=\"%1$g\" height=\"%2$g\" fill=\"white\"/>\n",
      kWidth, kHeight, caption);
  svg += Text(kWidth / 2, 24, "middle", caption);
  const double each = kWidth / static_cast<double>(charts.size());
  double x = 0;
  for (const Chart& chart : charts) {
    svg += DrawChart(chart, x + kLeftMargin, x + each - kRightMargin);
    x += each;
  }
  const std::vector<Chart::Series>& series = charts.front().series;
  x = (kWidth - kLegendPitch * static_cast<double>(series.size())) / 2 + 20;
  for (size_t i = 0; i < series.size(); ++i, x += kLegendPitch) {
    svg += Line(x, kHeight - 20, x + 32, kHeight - 20, kStrokes.at(i));
    svg += Text(x + 40, kHeight - 16, "start", series[i].name);
  }
  return svg + "</svg>";
}

}  // namespace snodo
