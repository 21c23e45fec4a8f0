#include "controller/engine/verdicts.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/project/markers.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"
#include "common/task/task.h"
#include "controller/engine/agent_token.h"

namespace snodo {
namespace {

constexpr int kDefaultTimeoutSeconds = 300;
constexpr size_t kAuditTailBytes = 400;
constexpr int kMaxExamined = 50;

template <typename... Parts>
v1::Verdict MakeVerdict(v1::Severity severity, const Parts&... justification) {
  v1::Verdict verdict;
  verdict.set_severity(severity);
  verdict.set_justification(absl::StrCat(justification...));
  return verdict;
}

template <typename... Parts>
v1::Verdict MakeError(const Parts&... justification) {
  v1::Verdict verdict = MakeVerdict(v1::SEVERITY_BLOCKER, justification...);
  verdict.set_error(true);
  return verdict;
}

bool BeforeExecution(const v1::Task& task) { return task.stage() == v1::STAGE_PROPOSAL; }

const std::string& JudgedCommit(const v1::Task& task) {
  return BeforeExecution(task) ? task.base().commit() : CurrentChange(task).commit();
}

std::string TestCommandAt(const v1::Task& task, const v1::Validator& validator, v1::Stage stage) {
  if (!IsUnsetTestCommand(validator.tooling().test_command()))
    return validator.tooling().test_command();
  for (const v1::Validator& other : task.rules().validators()) {
    if (KindOf(validator) == ValidatorKind::kTestIntegrity &&
        KindOf(other) == ValidatorKind::kQuality) {
      return TestCommandAt(task, other, stage);
    }
  }
  if (stage == v1::STAGE_PROPOSAL || !task.has_change()) return task.base().detected_test_command();
  return (stage == task.stage() ? CurrentChange(task) : task.change()).detected_test_command();
}

std::string CommandOf(const v1::Task& task, const v1::Validator& validator) {
  return CommandAt(task, validator, task.stage());
}

// On a moved branch, someone else may have mended the defect meanwhile.
bool WantsFailingTest(const v1::Task& task, const v1::Validator& validator) {
  return validator.tooling().fail_before() && task.stage() != v1::STAGE_RETEST;
}

const v1::ModelSettings* ModelOf(const v1::Task& task, const v1::Validator& validator) {
  const auto found = task.settings().judge_models().find(validator.id());
  return found == task.settings().judge_models().end() || found->second.endpoints().empty()
             ? nullptr
             : &found->second;
}

// Leaves out the model and the task, so that changing either does not roll the dice again.
std::string BlockerKey(const v1::Task& task, const v1::Validator& validator) {
  const v1::Rules& rules = CurrentRules(task);
  return HashFields({"blocker", BlockerScopeOf(task.spec()), rules.protocol_hash(), validator.id(),
                     BeforeExecution(task) ? task.background() : task.change().patch_id(),
                     KindOf(validator) == ValidatorKind::kProtocol ? rules.mode().id() : ""});
}

std::string ReuseKey(const v1::Task& task, const v1::Validator& validator) {
  const v1::Rules& rules = CurrentRules(task);
  std::string sight = validator.tools().empty() ? "" : task.base().commit();
  if (!BeforeExecution(task)) sight = task.change().parent() + task.change().tree();
  if (KindOf(validator) == ValidatorKind::kProtocol) sight += rules.protocol_hash();
  for (const v1::Verdict& peer : CurrentRound(task).verdicts()) {
    const bool shown =
        KindOf(validator) == ValidatorKind::kAcceptance &&
        KindOf(*FindById(rules.validators(), peer.validator_id())) != ValidatorKind::kAcceptance;
    if (shown) sight += Word(peer.severity());
  }
  const v1::ModelSettings* model = ModelOf(task, validator);
  return HashFields({"reuse", JudgedAs(task), task.spec(), JudgedSpec(task),
                     validator.SerializeAsString(),
                     model != nullptr ? model->endpoints(0).name() : "", rules.mode().id(),
                     Word(task.stage()), sight});
}

std::optional<v1::Verdict> Recall(const Draft& draft, const std::string& key) {
  const auto found = draft.context().memos.find(key);
  if (found == draft.context().memos.end()) return std::nullopt;
  v1::Verdict verdict = found->second;
  verdict.set_reused(true);
  return verdict;
}

void EmitVerification(Draft& draft, const v1::Validator& validator, const v1::CommandRun* run,
                      std::string_view outcome) {
  const v1::Task& task = draft.task();
  const std::string& folder = task.checkout().subdirectory();
  draft.Emit("verification_executed",
             {{"command", Scrub(task, CommandOf(task, validator))},
              {"commit", JudgedCommit(task)},
              {"tree", BeforeExecution(task) ? Json() : Json(CurrentChange(task).tree())},
              {"returncode", run != nullptr ? Json(run->exit_code()) : Json()},
              {"outcome", outcome},
              {"validator_id", validator.id()},
              {"working_directory", folder.empty() ? "." : folder},
              {"output_tail",
               run != nullptr ? std::string(Tail(Scrub(task, run->output_tail()), kAuditTailBytes))
                              : ""}});
}

std::optional<v1::Verdict> AskCommand(Draft& draft, const v1::Validator& validator) {
  const v1::Task& task = draft.task();
  const bool integrity = KindOf(validator) == ValidatorKind::kTestIntegrity;
  v1::CheckWork check;
  check.set_command(CommandOf(task, validator));
  if (check.command().empty()) {
    if (!integrity) EmitVerification(draft, validator, nullptr, "no_tests");
    v1::Verdict verdict =
        MakeVerdict(v1::SEVERITY_PASS, "untested: no test command is configured or detected");
    verdict.set_skipped(true);
    return verdict;
  }
  const v1::Tooling& tooling = validator.tooling();
  *check.mutable_workspace() = draft.Workspace();
  check.set_commit(JudgedCommit(task));
  check.set_timeout_seconds(tooling.has_timeout_seconds() ? tooling.timeout_seconds()
                                                          : kDefaultTimeoutSeconds);
  if (KindOf(validator) == ValidatorKind::kCommand) check.set_spec(BriefOf(task));
  if (!integrity) {
    *draft.StartStep(v1::STEP_KIND_VALIDATE, validator.id()).mutable_check() = std::move(check);
    return std::nullopt;
  }

  const std::vector<std::string> scripts =
      ScriptsRunBy(check.command(), task.checkout().subdirectory());
  const bool touches_tests =
      std::ranges::any_of(CurrentChange(task).files(), [&](const v1::ChangedFile& file) {
        return IsTestRunnerFile(file.path()) || std::ranges::contains(scripts, file.path()) ||
               (IsTestFile(file.path()) && file.status() != v1::FILE_STATUS_ADDED);
      });
  if (!touches_tests && !WantsFailingTest(task, validator) && tooling.test_paths().empty()) {
    return MakeVerdict(v1::SEVERITY_PASS, "no existing test or test setting was changed");
  }
  for (const v1::Validator& other : task.rules().validators()) {
    if (!tooling.has_timeout_seconds() && KindOf(other) == ValidatorKind::kQuality &&
        other.tooling().has_timeout_seconds()) {
      check.set_timeout_seconds(other.tooling().timeout_seconds());
    }
  }
  v1::IntegrityWork& work =
      *draft.StartStep(v1::STEP_KIND_VALIDATE, validator.id()).mutable_integrity();
  *work.mutable_check() = std::move(check);
  work.set_fail_before(WantsFailingTest(task, validator));
  *work.mutable_test_paths() = tooling.test_paths();
  return std::nullopt;
}

void SeatReviewer(Draft& draft, const v1::Validator& validator, v1::Step& step) {
  const v1::Task& task = draft.task();
  v1::JudgeWork& work = *step.mutable_judge();
  const v1::Participant& reviewer = *work.mutable_reviewer() =
      task.settings().reviewers().at(validator.id());
  GiveKeysOf(reviewer, step);
  if (reviewer.has_coder()) *work.mutable_workspace() = draft.Workspace();
  work.add_peers(task.council().implementer());
  for (const std::string& name : task.council().reviewers()) {
    if (name != reviewer.name()) work.add_peers(name);
  }
}

std::optional<v1::Verdict> AskJudge(Draft& draft, const v1::Validator& validator) {
  const v1::Task& task = draft.task();
  if (LacksCriteria(validator))
    return MakeVerdict(v1::SEVERITY_WARN, "the validator has no criteria to judge by");
  if (task.mock()) return MakeVerdict(v1::SEVERITY_PASS, "mock: no model was asked");
  if (std::optional<v1::Verdict> blocker = StandingBlocker(draft, validator)) return blocker;
  if (std::optional<v1::Verdict> earlier = Recall(draft, ReuseKey(task, validator))) return earlier;
  const v1::ModelSettings* model = ModelOf(task, validator);
  const bool by_council = task.settings().reviewers().contains(validator.id());
  if (model == nullptr && !by_council)
    return MakeError("the run names no model for this validator");

  v1::Step& step = draft.StartStep(v1::STEP_KIND_VALIDATE, validator.id());
  v1::JudgeWork& work = *step.mutable_judge();
  by_council ? SeatReviewer(draft, validator, step)
             : GiveModel(*model, step, *work.mutable_model());
  const v1::Rules& rules = CurrentRules(task);
  *work.mutable_validator() = validator;
  work.set_spec(BriefOf(task));
  work.set_rewritten_spec(task.rewrite().authored());
  work.set_base_commit(task.base().commit());
  if (!BeforeExecution(task)) work.set_commit(task.change().commit());
  if (rules.has_module()) *work.mutable_module() = rules.module();
  if (KindOf(validator) == ValidatorKind::kProtocol) {
    *work.mutable_mode() = rules.mode();
    *work.mutable_other_modes() = rules.other_modes();
  }
  for (const v1::Verdict& peer : CurrentRound(task).verdicts()) {
    if (KindOf(validator) == ValidatorKind::kAcceptance &&
        peer.severity() != v1::SEVERITY_UNSPECIFIED) {
      *work.add_peer_verdicts() = peer;
    }
  }
  // What failed before a retry is evidence. A fix attempt is judged afresh.
  if (const int before_retry = task.attempts_size() - task.fix_depth() - 1; before_retry > 0) {
    *work.add_earlier_attempts() = task.attempts(before_retry - 1);
  }
  return std::nullopt;
}

// Whether the shell could not find or start the program.
bool WasNotRun(const v1::CommandRun& run) {
  static const RE2 kShellMessage(
      R"((?m)^\S*(sh|env): .*(not found|Permission denied|No such file or directory))",
      RE2::Latin1);
  return (run.exit_code() == 126 || run.exit_code() == 127) &&
         RE2::PartialMatch(run.output_tail(), kShellMessage);
}

// Whether `run` says nothing about the code.
bool IsInconclusive(const v1::CommandRun& run) {
  return !run.stopped_by().empty() || WasNotRun(run);
}

std::string Describe(std::string_view command, const v1::CommandRun& run) {
  return absl::StrCat(
      "`", FirstLine(command, 120), "` ",
      WasNotRun(run) ? "could not be run; is its program on your PATH?" : DescribeEnding(run),
      run.output_tail().empty() ? "" : "\n", absl::StripTrailingAsciiWhitespace(run.output_tail()));
}

v1::Verdict ReadCommand(Draft& draft, const v1::Validator& validator, const v1::CommandRun& run) {
  const std::string command = CommandOf(draft.task(), validator);
  const bool error = IsInconclusive(run);
  EmitVerification(draft, validator, &run,
                   error                  ? "error"
                   : run.exit_code() == 0 ? "pass"
                                          : "fail");
  if (error) return MakeError(Describe(command, run));
  if (run.exit_code() == 0) {
    if (KindOf(validator) == ValidatorKind::kQuality) draft.round().set_tested(true);
    return MakeVerdict(v1::SEVERITY_PASS, "`", FirstLine(command, 120), "` passed");
  }
  const bool warns = KindOf(validator) == ValidatorKind::kCommand &&
                     validator.tooling().on_failure() == v1::SEVERITY_WARN;
  return MakeVerdict(warns ? v1::SEVERITY_WARN : v1::SEVERITY_BLOCKER, Describe(command, run));
}

v1::Verdict ReadIntegrity(const v1::Task& task, const v1::Validator& validator,
                          const v1::IntegrityRun& run) {
  const std::string command = CommandOf(task, validator);
  if (!run.altered_paths().empty() && !run.has_old_tests())
    return MakeError("the base's tests were not run");
  if (IsInconclusive(run.old_tests())) return MakeError(Describe(command, run.old_tests()));
  if (run.old_tests().exit_code() != 0) {
    v1::Verdict verdict = MakeVerdict(
        v1::SEVERITY_WARN, "the change alters ", ListPaths(run.altered_paths()),
        ", and the tests as they were fail on the new code: ", Describe(command, run.old_tests()));
    verdict.set_needs_person(true);
    return verdict;
  }
  if (!WantsFailingTest(task, validator)) {
    return MakeVerdict(v1::SEVERITY_PASS, run.altered_paths().empty()
                                              ? "no existing test or test setting was changed"
                                              : "the tests as they were still pass");
  }
  if (!run.has_new_tests())
    return MakeVerdict(v1::SEVERITY_WARN, "the change has no test that fails without it; add one");
  // A test that hangs or runs out of memory on the base does fail there.
  if (WasNotRun(run.new_tests())) {
    return MakeError(Describe(command, run.new_tests()));
  }
  if (run.new_tests().exit_code() != 0)
    return MakeVerdict(v1::SEVERITY_PASS, "the new tests fail without the change");
  return MakeVerdict(v1::SEVERITY_WARN, ListPaths(run.new_test_paths()),
                     " passes without the change too, so it does not show the defect");
}

v1::Verdict ReadJudge(Draft& draft, const v1::Validator& validator, const v1::Verdict& answer) {
  const v1::Task& task = draft.task();
  if (answer.error() || Word(answer.severity()).empty())
    return MakeError("the judge gave no verdict");
  v1::Verdict verdict = MakeVerdict(answer.severity(), Scrub(task, answer.justification()));
  *verdict.mutable_cited_criteria() = answer.cited_criteria();
  for (const std::string& path : answer.examined()) {
    if (verdict.examined_size() < kMaxExamined) verdict.add_examined(Scrub(task, Head(path, 300)));
  }
  verdict.set_needs_person(answer.needs_person());
  if (verdict.needs_person()) verdict.set_severity(std::max(verdict.severity(), v1::SEVERITY_WARN));
  if (answer.has_tool_access_missing() && validator.check_tool_access()) {
    verdict.mutable_tool_access_missing()->set_criterion(answer.tool_access_missing().criterion());
    verdict.mutable_tool_access_missing()->set_capability(
        Scrub(task, answer.tool_access_missing().capability()));
    verdict.set_severity(v1::SEVERITY_BLOCKER);
  }
  const bool stands = ApplyCap(validator, verdict).severity() == v1::SEVERITY_BLOCKER;
  draft.next().memos.push_back(
      stands ? Memo{BlockerScopeOf(task.spec()), BlockerKey(task, validator), verdict, true}
             : Memo{task.id(), ReuseKey(task, validator), verdict});
  return verdict;
}

v1::Verdict ReadEvidence(Draft& draft, const v1::Validator& validator,
                         const v1::StepResult& result) {
  const bool integrity = KindOf(validator) == ValidatorKind::kTestIntegrity;
  if (result.has_fault()) return MakeError(result.fault().message());
  if (IsJudge(validator) && result.has_verdict())
    return ReadJudge(draft, validator, result.verdict());
  if (integrity && result.has_integrity())
    return ReadIntegrity(draft.task(), validator, result.integrity());
  if (!IsJudge(validator) && !integrity && result.has_command())
    return ReadCommand(draft, validator, result.command());
  return MakeError("the worker's answer does not fit the validator");
}

}  // namespace

std::string TestCommand(const v1::Task& task, const v1::Validator& validator) {
  return TestCommandAt(task, validator, task.stage());
}

std::string CommandAt(const v1::Task& task, const v1::Validator& validator, v1::Stage stage) {
  return KindOf(validator) == ValidatorKind::kCommand ? validator.tooling().command()
                                                      : TestCommandAt(task, validator, stage);
}

std::optional<v1::Verdict> AskValidator(Draft& draft, const v1::Validator& validator) {
  return IsJudge(validator) ? AskJudge(draft, validator) : AskCommand(draft, validator);
}

v1::Verdict ReadVerdict(Draft& draft, const v1::Validator& validator,
                        const v1::StepResult& result) {
  v1::Verdict verdict = ReadEvidence(draft, validator, result);
  verdict.set_justification(Scrub(draft.task(), verdict.justification()));
  return verdict;
}

v1::Verdict ApplyCap(const v1::Validator& validator, v1::Verdict verdict) {
  v1::Severity cap = validator.severity_cap();
  if (cap == v1::SEVERITY_UNSPECIFIED || verdict.error() || verdict.has_tool_access_missing())
    return verdict;
  if (verdict.needs_person()) cap = std::max(cap, v1::SEVERITY_WARN);
  if (verdict.severity() > cap) {
    verdict.set_severity_original(verdict.severity());
    verdict.set_severity(cap);
  }
  return verdict;
}

std::optional<v1::Verdict> StandingBlocker(Draft& draft, const v1::Validator& validator) {
  if (draft.task().mock() || !IsJudge(validator) || draft.context().memos.empty())
    return std::nullopt;
  return Recall(draft, BlockerKey(draft.task(), validator));
}

std::string BlockerScopeOf(std::string_view spec) {
  // Spacing alone does not make a new spec.
  return Sha256Hex(
      absl::StrJoin(absl::StrSplit(spec, absl::ByAsciiWhitespace(), absl::SkipEmpty()), " "));
}

}  // namespace snodo
