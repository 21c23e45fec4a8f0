// Judges a change by a protocol's constraints and protected paths. No I/O: the caller feeds it
// each changed file.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/protocol/secrets.h"
#include "snodo/v1/task.pb.h"

namespace snodo {

struct AddedLine {
  int number = 0;
  std::string_view text;
};

class ConstraintChecker {
 public:
  // `exists` says whether the changed tree holds a path. `rules` must outlive the checker.
  ConstraintChecker(const v1::Rules& rules, std::function<bool(std::string_view)> exists);

  void AddFile(const v1::ChangedFile& file, std::span<const AddedLine> added_lines);
  // Adds the violations and the protected paths touched to `change`.
  void Report(v1::Change& change) const;

 private:
  struct Check {
    const v1::Constraint* constraint;
    std::optional<SecretScanner> scanner;
    v1::Violation violation;
  };

  const v1::Rules& rules_;
  std::function<bool(std::string_view)> exists_;
  std::vector<Check> checks_;
  std::vector<std::string> protected_paths_;
};

}  // namespace snodo
