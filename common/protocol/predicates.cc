#include "common/protocol/predicates.h"

#include <absl/strings/str_replace.h>

#include "common/base/text.h"
#include "common/project/markers.h"
#include "common/protocol/paths.h"

namespace snodo {
namespace {

constexpr int kMaxSecretFindings = 100;

// The test that `path` should have, or empty if it needs none.
std::string ExpectedTest(const v1::Constraint& constraint, std::string_view path) {
  const std::string& prefix = constraint.test_dir_pattern();
  const bool is_test = prefix.empty() ? IsTestFile(path) : path.starts_with(prefix);
  if (is_test || !IsSourceFile(path)) return "";
  const size_t name = path.rfind('/') + 1;
  return prefix + absl::StrReplaceAll(constraint.test_name_pattern(),
                                      {{"{stem}", path.substr(name, path.rfind('.') - name)},
                                       {"{dir}", path.substr(0, name)},
                                       {"{path}", path}});
}

void ScanForSecrets(const SecretScanner& scanner, const std::string& path,
                    std::span<const AddedLine> lines, v1::Violation& violation) {
  for (const AddedLine& line : lines) {
    if (violation.secrets_size() >= kMaxSecretFindings) return;
    // Without its NULs, UTF-16 text reads as ASCII.
    std::string text(line.text);
    std::erase(text, '\0');
    for (const std::string_view pattern : scanner.Find(text)) {
      v1::SecretFinding& finding = *violation.add_secrets();
      finding.set_pattern(pattern);
      finding.set_path(path);
      finding.set_line(line.number);
    }
  }
}

}  // namespace

ConstraintChecker::ConstraintChecker(const v1::Rules& rules,
                                     std::function<bool(std::string_view)> exists)
    : rules_(rules), exists_(std::move(exists)) {
  for (const v1::Constraint& constraint : rules.constraints()) {
    Check& check = checks_.emplace_back(Check{&constraint});
    if (constraint.predicate() == v1::PREDICATE_NO_SECRETS_IN_DIFF)
      check.scanner.emplace(constraint);
    check.violation.set_constraint_id(constraint.id());
    check.violation.set_predicate(constraint.predicate());
    check.violation.set_severity(constraint.severity());
  }
}

void ConstraintChecker::AddFile(const v1::ChangedFile& file,
                                std::span<const AddedLine> added_lines) {
  const std::string& path = file.path();
  if (IsGovernancePath(path) || AnyEntryCovers(rules_.protected_paths(), path)) {
    protected_paths_.push_back(path);
  }
  for (auto& [constraint, scanner, violation] : checks_) {
    switch (constraint->predicate()) {
      case v1::PREDICATE_FILES_IN_SCOPE:
        if (!AnyEntryCovers(constraint->scope_paths(), path)) violation.add_paths(path);
        break;
      case v1::PREDICATE_TESTS_EXIST_FOR_MODIFIED:
        if (const std::string test = ExpectedTest(*constraint, path);
            file.status() != v1::FILE_STATUS_DELETED && !test.empty() && !exists_(test)) {
          violation.add_paths(test);
        }
        break;
      case v1::PREDICATE_NO_SECRETS_IN_DIFF:
        ScanForSecrets(*scanner, path, added_lines, violation);
        break;
      default:
        break;
    }
  }
}

void ConstraintChecker::Report(v1::Change& change) const {
  for (const Check& check : checks_) {
    if (!check.violation.paths().empty() || !check.violation.secrets().empty()) {
      *change.add_violations() = check.violation;
    }
  }
  change.mutable_protected_paths()->Add(protected_paths_.begin(), protected_paths_.end());
}

}  // namespace snodo
