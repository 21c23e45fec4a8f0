#include "common/protocol/quorum.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <re2/re2.h>

#include <cmath>

namespace snodo {
namespace {

// The denominator of one that was written as a decimal.
constexpr int kScale = 1'000'000'000;

}  // namespace

std::optional<v1::Fraction> ParseQuorum(std::string_view text) {
  int numerator = 0;
  int denominator = kScale;
  if (double value = 0; absl::SimpleAtod(text, &value)) {
    if (value > 0 && value <= 1) numerator = static_cast<int>(std::lround(value * kScale));
  } else if (!RE2::FullMatch(text, R"(\s*(\d+)\s*/\s*(\d+)\s*)", &numerator, &denominator)) {
    return std::nullopt;
  }
  if (numerator == 0 || numerator > denominator) return std::nullopt;
  v1::Fraction fraction;
  fraction.set_numerator(numerator);
  fraction.set_denominator(denominator);
  return fraction;
}

std::string DescribeQuorum(const v1::Fraction& quorum) {
  return quorum.denominator() == kScale
             ? absl::StrCat(static_cast<double>(quorum.numerator()) / kScale)
             : absl::StrCat(quorum.numerator(), "/", quorum.denominator());
}

}  // namespace snodo
