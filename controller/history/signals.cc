#include "controller/history/signals.h"

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/protocol/paths.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"
#include "controller/engine/duties.h"

namespace snodo {
namespace {

constexpr size_t kValidatorsRemembered = 10'000;

bool HasOwnRules(const v1::Module& module) {
  return !module.validators().empty() || module.tooling().ByteSizeLong() > 0 ||
         !module.decisions_path().empty();
}

Sighting RecurringError(v1::SignalKind kind, const std::string& subject, const std::string& message,
                        const char* proposal) {
  return {.key = HashFields({Word(kind), subject, Gist(message)}),
          .kind = kind,
          .subject = subject,
          .finding = "the same error keeps coming back: " + FirstLine(message, 200),
          .proposal = proposal,
          .unrelated = false};
}

}  // namespace

SignalFinder::SignalFinder(const v1::Protocol& protocol)
    : protocol_(protocol), test_runs_(protocol, patterns_), validators_(kValidatorsRemembered) {
  for (const v1::Validator& validator : protocol.validators()) validators_[validator.id()];
}

void SignalFinder::Add(const PastEvent& event) {
  const Json& data = event.data;
  if (event.type == "validate") {
    for (const v1::Verdict& verdict : VerdictsOf(event)) {
      if (!verdict.reused() && !verdict.skipped()) AddVerdict(event, verdict);
    }
  } else if (event.type == "verification_executed") {
    if (IsQuality(TextMember(data, "validator_id"))) test_runs_.Add(event);
  } else if (event.type == "constraint_violation" && TextMember(data, "severity") == "blocker") {
    AddRefusal(event, TextMember(data, "constraint_id"), Member(data, "evidence"));
  } else if (event.type == "protected_path_blocked") {
    AddRefusal(event, "protected_paths", Member(data, "paths"));
  } else if (event.type == "decision_record_issued") {
    AddRuling(event);
  } else if (event.type == "task_complete") {
    CheckModule(event);
  } else if (event.type == "halt" && TextMember(data, "halt_type") == "environment_error") {
    const std::string reason = TextMember(data, "reason");
    patterns_.Add(
        RecurringError(v1::SIGNAL_KIND_RECURRING_ENVIRONMENT_ERROR, "environment", reason,
                       "Mend the coder, the sandbox or `prepare_command`; see `snodo doctor`."),
        event, EvidenceOf(event, reason));
  }
}

bool SignalFinder::IsQuality(const std::string& validator_id) const {
  const v1::Validator* validator = FindById(protocol_.validators(), validator_id);
  return validator != nullptr && KindOf(*validator) == ValidatorKind::kQuality;
}

void SignalFinder::AddVerdict(const PastEvent& event, const v1::Verdict& verdict) {
  const std::string& id = verdict.validator_id();
  v1::ValidatorRecord& record = validators_[id];
  if (verdict.severity_original() > verdict.severity()) record.set_capped(record.capped() + 1);
  if (verdict.error()) {
    record.set_errors(record.errors() + 1);
    // A test command that gives no answer is stale or too broad, and is reported as that.
    if (IsQuality(id)) return;
    patterns_.Add(
        RecurringError(v1::SIGNAL_KIND_RECURRING_VALIDATOR_ERROR, id, verdict.justification(),
                       "Mend its model, command or tools; no retry of a task will."),
        event, EvidenceOf(event, verdict.justification()));
  } else if (verdict.severity() == v1::SEVERITY_PASS) {
    record.set_passes(record.passes() + 1);
  } else if (verdict.severity() == v1::SEVERITY_WARN) {
    record.set_warns(record.warns() + 1);
    CheckOwner(event, verdict);
  } else if (verdict.severity() == v1::SEVERITY_BLOCKER) {
    record.set_blockers(record.blockers() + 1);
    CheckOwner(event, verdict);
    AddBlocker(event, verdict);
  }
}

void SignalFinder::AddBlocker(const PastEvent& event, const v1::Verdict& verdict) {
  const auto add = [&](const std::string& cause, const std::string& finding) {
    patterns_.Add({.key = HashFields({"blocker", verdict.validator_id(), cause}),
                   .kind = v1::SIGNAL_KIND_RECURRING_BLOCKER,
                   .subject = verdict.validator_id(),
                   .finding = finding,
                   .proposal = "If it is right, mend the cause once, or tell those who write "
                               "specs. If not, reword or remove the rule."},
                  event, EvidenceOf(event, verdict.justification()));
  };
  for (const int criterion : verdict.cited_criteria())
    add(absl::StrCat(criterion), absl::StrCat("criterion ", criterion, " blocks unrelated tasks"));
  if (verdict.cited_criteria().empty())
    add(Gist(verdict.justification()), "it blocks unrelated tasks with the same finding");
}

void SignalFinder::AddRefusal(const PastEvent& event, const std::string& rule, const Json& detail) {
  patterns_.Add({.key = "refusal\n" + rule,
                 .kind = v1::SIGNAL_KIND_RECURRING_BLOCKER,
                 .subject = rule,
                 .finding = "it refuses the changes of unrelated tasks",
                 .proposal = "Check that it still fits the project; `snodo protocol replay` shows "
                             "what another setting would have admitted."},
                event, EvidenceOf(event, DumpJson(detail)));
}

void SignalFinder::AddRuling(const PastEvent& event) {
  const std::string id = TextMember(event.data, "validator_id");
  if (id.empty() || id == kApprovalsId) return;
  v1::ValidatorRecord& record = validators_[id];
  record.set_rulings(record.rulings() + 1);
  if (TextMember(event.data, "decision") == "proceed") record.set_overruled(record.overruled() + 1);
}

// An objection to one module's task, from a validator that only other modules list.
void SignalFinder::CheckOwner(const PastEvent& event, const v1::Verdict& verdict) {
  const std::string& id = verdict.validator_id();
  const auto lists = [&](const v1::Module& module) {
    return std::ranges::contains(module.validators(), id);
  };
  const v1::Module* own = FindById(protocol_.modules(), event.task.module);
  const auto owner = std::ranges::find_if(protocol_.modules(), lists);
  if (own == nullptr || lists(*own) || owner == protocol_.modules().end()) return;
  patterns_.Add({.key = HashFields({"owner", own->id(), id}),
                 .kind = v1::SIGNAL_KIND_MODULE_MISMATCH,
                 .subject = own->id(),
                 .finding = absl::StrCat("`", id, "`, a validator of the module `", owner->id(),
                                         "`, objects to its tasks"),
                 .proposal = absl::StrCat("Take `", id, "` out of the mode's validators; `",
                                          owner->id(), "` adds it for its own tasks."),
                 .tasks_needed = 2,
                 .unrelated = false},
                event, EvidenceOf(event, verdict.justification()));
}

// A change that lies wholly in a module whose own rules were not the ones applied.
void SignalFinder::CheckModule(const PastEvent& event) {
  std::vector<std::string> paths;
  for (const Json& path : Member(event.data, "artifacts")) {
    if (path.is_string()) paths.push_back(path.get<std::string>());
  }
  if (paths.empty() || !event.task.submission_seen) return;
  const auto holds = [](const v1::Module& module, const auto& entries) {
    return std::ranges::all_of(
        entries, [&](const std::string& entry) { return AnyEntryCovers(module.paths(), entry); });
  };
  const v1::Module* used = FindById(protocol_.modules(), event.task.module);
  for (const v1::Module& module : protocol_.modules()) {
    // A module that lies within this one is the closer fit.
    if (!HasOwnRules(module) || !holds(module, paths) ||
        (used != nullptr && (used == &module || holds(module, used->paths()))))
      continue;
    const std::string rules =
        event.task.module.empty() ? "no module" : "the module `" + event.task.module + "`";
    patterns_.Add({.key = HashFields({"module", module.id(), rules}),
                   .kind = v1::SIGNAL_KIND_MODULE_MISMATCH,
                   .subject = module.id(),
                   .finding = "changes that lie wholly in it passed under the rules of " + rules,
                   .proposal = absl::StrCat("Run such tasks with `--module ", module.id(), "`."),
                   .tasks_needed = 2,
                   .unrelated = false},
                  event, EvidenceOf(event, ListPaths(paths, 3)));
  }
}

v1::SignalReport SignalFinder::Report() const {
  v1::SignalReport report;
  patterns_.Report(report);
  for (const auto& [id, record] : validators_.entries())
    (*report.add_validators() = record).set_validator_id(id);
  std::ranges::sort(*report.mutable_validators(), {}, &v1::ValidatorRecord::validator_id);
  return report;
}

}  // namespace snodo
