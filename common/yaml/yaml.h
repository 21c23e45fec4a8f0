// Parses YAML into a tree that remembers where each value stood. Aliases and merge keys are
// resolved, within the limits of common/base/limits.h.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace snodo {

// Counted from 1.
struct Position {
  int line = 1;
  int column = 1;
  auto operator<=>(const Position&) const = default;
};

struct Finding {
  bool is_error = true;
  // Names the rule, such as `WF1`; may be empty.
  std::string check;
  Position position;
  std::string message;
};

class Findings {
 public:
  void Error(Position position, std::string message, std::string check = "");
  void Warn(Position position, std::string message, std::string check = "");

  bool has_errors() const;
  // By position, each once.
  std::vector<Finding> Sorted() const;
  // A line for each: `file:line:column: error: message`.
  std::string Format(std::string_view file) const;

 private:
  std::vector<Finding> findings_;
};

struct YamlNode;
using YamlPtr = std::shared_ptr<const YamlNode>;

struct YamlEntry {
  std::string key;
  Position position;
  YamlPtr value;
};

struct YamlNode {
  enum class Kind { kNull, kScalar, kList, kMap };

  // Null if this is not a map or lacks the key.
  const YamlEntry* Find(std::string_view key) const;

  Kind kind = Kind::kNull;
  Position position;
  std::string text;
  // A quoted or block scalar, which is a string whatever it spells.
  bool quoted = false;
  // Written with brackets or braces.
  bool flow = false;
  std::vector<YamlPtr> items;
  std::vector<YamlEntry> entries;
};

// Returns null, with an error in `findings`, if `text` cannot be parsed. An empty text is kNull.
YamlPtr ParseYaml(std::string_view text, Findings& findings);

}  // namespace snodo
