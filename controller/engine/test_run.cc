#include "controller/engine/test_run.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/protocol/rules.h"

namespace snodo {
namespace {

constexpr std::string_view kTestRunId = "snodo.run_tests";

// So that no path is taken for an option.
std::string Operand(const Path& path) { return ShellQuote((Path(".") / path).native()); }

// Cargo would take a path for part of a test's name, find no such test, and pass.
std::string CargoCommand(const Path& path) {
  const bool source = path.extension() == ".rs";
  const Path folder = source || path.extension() == ".toml" ? path.parent_path() : path;
  return absl::StrCat(
      "cd ", Operand(folder), " && cargo test",
      source && folder.filename() == "tests" ? " --test=" + ShellQuote(path.stem().native()) : "");
}

absl::StatusOr<std::string> CommandFor(std::string_view runner, const Path& path) {
  const std::string operand = path == "." ? "" : Operand(path);
  if (runner == "pytest") return operand.empty() ? "pytest" : "pytest " + operand;
  if (runner == "npm") return operand.empty() ? "npm test" : "npm test -- " + operand;
  if (runner == "cargo") return CargoCommand(path);
  return InvalidArgument("the runner must be pytest, npm or cargo");
}

}  // namespace

bool IsTestRun(const v1::Task& task) {
  return task.has_inquiry() && FindById(task.rules().validators(), kTestRunId) != nullptr;
}

absl::StatusOr<v1::Rules> RulesForTestRun(v1::Rules rules, std::string_view runner,
                                          const std::string& path) {
  v1::Validator tests;
  for (const v1::Validator& validator : rules.validators()) {
    if (KindOf(validator) == ValidatorKind::kQuality)
      *tests.mutable_tooling() = validator.tooling();
  }
  tests.set_id(kTestRunId);
  tests.set_type("quality");
  tests.set_phase(v1::PHASE_PRE_EXECUTE);
  ABSL_ASSIGN_OR_RETURN(*tests.mutable_tooling()->mutable_test_command(), CommandFor(runner, path));
  rules.clear_validators();
  *rules.add_validators() = std::move(tests);
  rules.set_policy(v1::POLICY_UNANIMOUS);
  return rules;
}

}  // namespace snodo
