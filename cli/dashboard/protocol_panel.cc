// The protocol that the controller holds: its modes, and what one of them asks of a task.
#include "cli/dashboard/panels.h"
#include "cli/dashboard/rows.h"
#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"

namespace snodo::dashboard {
namespace {

List ModeList(const Answer<HeldProtocol>& held) {
  List list{.title = held.value ? "Modes of " + held->protocol.name() : "Modes",
            .if_empty = held.Absence("")};
  for (const v1::Mode& mode : held->protocol.modes()) {
    list.rows.push_back({mode.id(),
                         {{mode.id()},
                          {mode.id() == held->mode ? "current" : "", Tone::kGood},
                          {absl::StrJoin(mode.tools(), " "), Tone::kFaint}}});
  }
  return list;
}

List ValidatorList(const v1::Rules& rules) {
  List list{.title = "Validators",
            .subject = rules.mode().id(),
            .if_empty = rules.has_mode() ? "This mode has none." : ""};
  for (const auto& [phase, name] : {std::pair(v1::PHASE_PRE_EXECUTE, "before"),
                                    {v1::PHASE_POST_EXECUTE, "after"},
                                    {v1::PHASE_MODE_TRANSITION, "hand-off"}}) {
    for (const v1::Validator& validator : rules.validators()) {
      if (validator.phase() == phase)
        list.rows.push_back({validator.id(), {{name, Tone::kAccent}, {validator.id()}}});
    }
  }
  return list;
}

void Describe(const v1::Validator& validator, Text& text) {
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) text.Add(absl::StrCat(name, ": ", value));
  };
  text.Add(absl::StrCat(validator.type(), ", ", Word(validator.phase()),
                        IsJudge(validator) ? ", judged by a model" : ""),
           Tone::kFaint);
  add("Model", validator.model());
  add("At most", Word(validator.severity_cap()));
  add("Tests", validator.tooling().test_command());
  add("Command", validator.tooling().command());
  int number = 0;
  for (const std::string& criterion : validator.criteria())
    text.Add(absl::StrCat(++number, ". ", criterion));
}

List ConstraintList(const v1::Rules& rules) {
  List list{.title = "Constraints", .subject = rules.mode().id()};
  if (!rules.has_mode()) return list;
  for (const v1::Constraint& constraint : rules.constraints())
    list.rows.push_back({constraint.id(),
                         {{constraint.id()},
                          {Word(constraint.severity()), ToneOf(constraint.severity())},
                          {constraint.description()}}});
  if (!rules.protected_paths().empty())
    list.rows.push_back(
        {"protected paths", {{"protected paths"}, {absl::StrJoin(rules.protected_paths(), ", ")}}});
  list.rows.push_back({"disagreement policy", {{"disagreement policy"}, {Word(rules.policy())}}});
  return list;
}

}  // namespace

void ShowProtocol(Sources& sources, Page& page) {
  const Answer<HeldProtocol> held = sources.Protocol();
  page.AddBand(5);
  const v1::Rules rules =
      ResolveRules(held->protocol, page.Add(ModeList(held)).chosen(), "").value_or(v1::Rules());
  page.AddBand(10);
  Text criteria{.title = "Criteria", .subject = page.Add(ValidatorList(rules), 3).chosen()};
  if (const v1::Validator* validator = FindById(rules.validators(), criteria.subject))
    Describe(*validator, criteria);
  page.Add(std::move(criteria), 5);
  page.AddBand(6);
  page.Add(ConstraintList(rules));
}

}  // namespace snodo::dashboard
