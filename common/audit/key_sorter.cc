#include "common/audit/key_sorter.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <emmintrin.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "common/audit/python_json.h"
#include "common/base/limits.h"

namespace snodo {
namespace {

// NULs follow the text, so that reading this far ahead is safe, and every scan stops there.
constexpr size_t kPadding = 16;

// The first byte that is a quote, a backslash, or not printable ASCII.
char* SkipPlain(char* at) {
  for (;; at += kPadding) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
    const auto equal = [&](char c) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c)); };
    const unsigned found = _mm_movemask_epi8(_mm_cmplt_epi8(bytes, _mm_set1_epi8(0x20)) |
                                             equal(0x7F) | equal('"') | equal('\\'));
    if (found != 0) return at + std::countr_zero(found);
  }
}

// The number in a lower-case `\uXXXX`, or -1.
int ReadUnit(const char* at) {
  if (at[0] != '\\' || at[1] != 'u') return -1;
  int unit = 0;
  for (const char c : std::string_view(at + 2, 4)) {
    if (!absl::ascii_isxdigit(c) || absl::ascii_isupper(c)) return -1;
    unit = unit * 16 + (c <= '9' ? c - '0' : c - 'a' + 10);
  }
  return unit;
}

}  // namespace

bool KeySorter::Sort(std::string_view json) {
  text_.assign(json).append(kPadding, '\0');
  at_ = text_.data();
  members_.clear();
  return Skip("{") && Object(1) && at_ == text_.data() + json.size();
}

bool KeySorter::Skip(std::string_view word) {
  if (std::string_view(at_, word.size()) != word) return false;
  at_ += word.size();
  return true;
}

bool KeySorter::Value(size_t depth) {
  if (Skip("\"")) return String();
  if (*at_ != '{' && *at_ != '[') return Skip("true") || Skip("false") || Skip("null") || Number();
  if (depth >= limits::kNesting) return false;
  if (*at_++ == '{') return Object(depth + 1);
  if (Skip("]")) return true;
  do {
    if (!Value(depth + 1)) return false;
  } while (Skip(", "));
  return Skip("]");
}

bool KeySorter::Object(size_t depth) {
  if (Skip("}")) return true;
  char* const start = at_;
  const size_t outer = members_.size();
  do {
    if (!Skip("\"")) return false;
    const char* const key = at_;
    const char* const key_end = at_ = SkipPlain(at_);
    if (!Skip("\": ")) return false;
    const char* const value = at_;
    if (!Value(depth)) return false;
    members_.push_back({{key, key_end}, {value, at_}});
  } while (Skip(", "));
  if (!Skip("}")) return false;

  const std::span<Member> own = std::span(members_).subspan(outer);
  std::ranges::sort(own, {}, &Member::key);
  if (std::ranges::adjacent_find(own, {}, &Member::key) != own.end()) return false;
  if (depth == 1) return true;
  scratch_.clear();
  for (const Member& member : own) {
    const char* const quote = member.key.data() - 1;
    scratch_.append(quote, member.value.end() - quote).append(", ");
  }
  scratch_.copy(start, scratch_.size() - 2);
  members_.resize(outer);
  return true;
}

bool KeySorter::String() {
  while (true) {
    at_ = SkipPlain(at_);
    if (Skip("\"")) return true;
    if (*at_ != '\\' || !Escape()) return false;
  }
}

bool KeySorter::Escape() {
  if (std::string_view("\"\\nrtbf").find(at_[1]) != std::string_view::npos) {
    at_ += 2;
    return true;
  }
  const int unit = ReadUnit(at_);
  const bool has_shorter =
      (unit >= 0x20 && unit < 0x7F) || (unit >= '\b' && unit <= '\r' && unit != '\v');
  if (unit < 0 || has_shorter || (unit & 0xFC00) == 0xDC00) return false;
  at_ += 6;
  if ((unit & 0xFC00) != 0xD800) return true;
  if ((ReadUnit(at_) & 0xFC00) != 0xDC00) return false;
  at_ += 6;
  return true;
}

bool KeySorter::Number() {
  // Longer integers may overflow the parser's double.
  constexpr ptrdiff_t kMostDigits = 300;
  const char* const start = at_;
  Skip("-");
  const char* const digits = at_;
  while (absl::ascii_isdigit(*at_)) ++at_;
  if (at_ == digits || at_ - digits > kMostDigits) return false;
  if (*at_ != '.' && *at_ != 'e') return *digits != '0' || at_ == start + 1;
  while (absl::ascii_isdigit(*at_) || *at_ == '.' || *at_ == 'e' || *at_ == '+' || *at_ == '-')
    ++at_;
  const std::string_view written(start, at_);
  double value = 0;
  return absl::SimpleAtod(written, &value) && std::isfinite(value) && SpellFloat(value) == written;
}

}  // namespace snodo
