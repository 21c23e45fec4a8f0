#include "controller/engine/constraints.h"

#include <absl/strings/str_join.h>

#include "common/base/text.h"
#include "common/protocol/paths.h"
#include "common/protocol/words.h"
#include "common/task/task.h"

namespace snodo {
namespace {

Json Evidence(const v1::Violation& violation) {
  if (violation.predicate() == v1::PREDICATE_FILES_IN_SCOPE)
    return {{"out_of_scope_files", JsonArray(violation.paths())}};
  if (violation.predicate() == v1::PREDICATE_TESTS_EXIST_FOR_MODIFIED)
    return {{"missing_tests", JsonArray(violation.paths())}};
  return {{"findings", JsonArray(violation.secrets(), [](const v1::SecretFinding& finding) {
             return Json{{"pattern", finding.pattern()},
                         {"path", finding.path()},
                         {"line", finding.line()}};
           })}};
}

std::string Describe(const v1::Violation& violation) {
  if (violation.predicate() == v1::PREDICATE_FILES_IN_SCOPE)
    return "out of scope: " + ListPaths(violation.paths());
  if (violation.predicate() == v1::PREDICATE_TESTS_EXIST_FOR_MODIFIED)
    return "missing tests: " + ListPaths(violation.paths());
  std::vector<std::string> places;
  for (const v1::SecretFinding& finding : violation.secrets()) {
    places.push_back(absl::StrCat(finding.pattern(), " at ", finding.path(), ":", finding.line()));
  }
  return "looks like a secret: " + ListPaths(places);
}

}  // namespace

std::vector<Refusal> RefusalsOf(const v1::Change& change) {
  std::vector<Refusal> refusals;
  if (!change.protected_paths().empty())
    refusals.push_back(
        {"protected_paths", "no task may change " + ListPaths(change.protected_paths())});
  for (const v1::Violation& violation : change.violations()) {
    if (violation.severity() == v1::SEVERITY_BLOCKER)
      refusals.push_back({violation.constraint_id(), Describe(violation)});
  }
  return refusals;
}

std::string DescribeRefusals(const std::vector<Refusal>& refusals) {
  return absl::StrJoin(refusals, "; ", [](std::string* out, const Refusal& refusal) {
    absl::StrAppend(out, refusal.rule, ": ", refusal.finding);
  });
}

bool EnforceConstraints(Draft& draft, std::string_view phase) {
  const v1::Task& task = draft.task();
  const v1::Rules& rules = CurrentRules(task);
  draft.Emit("governance_check", {{"mode", rules.mode().id()},
                                  {"phase", phase},
                                  {"protocol_hash", rules.protocol_hash()},
                                  {"constraints_checked", true}});
  // Every predicate holds of no change.
  if (task.stage() == v1::STAGE_PROPOSAL) return true;

  const v1::Change& change = CurrentChange(task);

  if (!change.protected_paths().empty()) {
    const bool governance = std::ranges::any_of(change.protected_paths(), IsGovernancePath);
    draft.Emit(governance ? "snodo_mutation_blocked" : "protected_path_blocked",
               {{"paths", JsonArray(change.protected_paths())}, {"commit", change.commit()}});
  }
  for (const v1::Violation& violation : change.violations()) {
    draft.Emit("constraint_violation", {{"constraint_id", violation.constraint_id()},
                                        {"predicate", Word(violation.predicate())},
                                        {"severity", Word(violation.severity())},
                                        {"evidence", Evidence(violation)},
                                        {"phase", phase}});
    if (violation.severity() != v1::SEVERITY_BLOCKER) {
      draft.Announce(v1::SEVERITY_WARN,
                     absl::StrCat("  note ", violation.constraint_id(), ": ", Describe(violation)));
    }
  }
  const std::vector<Refusal> refusals = RefusalsOf(change);
  if (refusals.empty()) return true;
  for (const auto& [rule, finding] : refusals) draft.NoteFailure(rule, finding);
  draft.Halt(change.protected_paths().empty() ? v1::HALT_CAUSE_CONSTRAINT : v1::HALT_CAUSE_BLOCKED,
             DescribeRefusals(refusals));
  return false;
}

}  // namespace snodo
