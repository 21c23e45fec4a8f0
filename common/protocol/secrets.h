// Finds and masks text that looks like a credential.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "snodo/v1/protocol.pb.h"

namespace re2 {
class RE2;
}

namespace snodo {

// Thread-safe.
class SecretScanner {
 public:
  // The constraint's own patterns, or the default ones if it has none.
  explicit SecretScanner(const v1::Constraint& constraint);
  // The default patterns, and those of every constraint.
  explicit SecretScanner(const v1::Rules& rules);

  // The names of the patterns that `line` holds. A pattern that does not compile matches all.
  std::vector<std::string_view> Find(std::string_view line) const;
  std::string Mask(std::string text) const;

 private:
  struct Pattern {
    std::string name;
    std::shared_ptr<const re2::RE2> regex;
  };

  static const std::vector<Pattern>& Defaults();
  void Add(const v1::Constraint& constraint);

  std::vector<Pattern> patterns_;
};

}  // namespace snodo
