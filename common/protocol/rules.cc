#include "common/protocol/rules.h"

#include "common/protocol/load.h"

namespace snodo {
namespace {

void AddValidator(const v1::Validator& declared, v1::Rules& rules) {
  if (FindById(rules.validators(), declared.id()) != nullptr) return;
  v1::Validator& validator = *rules.add_validators() = declared;
  v1::Tooling tooling = rules.module().tooling();
  // One module's `command` would otherwise replace every linter and scanner in the mode.
  if (!std::ranges::count(rules.module().validators(), validator.id())) {
    tooling.clear_command();
    tooling.clear_on_failure();
  }
  validator.mutable_tooling()->MergeFrom(tooling);
  rules.mutable_constraints()->MergeFrom(validator.constraints());
  validator.clear_constraints();
}

v1::Mode Outline(v1::Mode mode) {
  mode.clear_constraints();
  mode.clear_coder_config();
  return mode;
}

}  // namespace

ValidatorKind KindOf(const v1::Validator& validator) {
  const std::string& type = validator.type();
  if (type == "quality") return ValidatorKind::kQuality;
  if (type == "command") return ValidatorKind::kCommand;
  if (type == "test_integrity") return ValidatorKind::kTestIntegrity;
  if (type == "protocol") return ValidatorKind::kProtocol;
  if (type == "acceptance") return ValidatorKind::kAcceptance;
  return ValidatorKind::kCriteria;
}

bool IsJudge(const v1::Validator& validator) {
  const ValidatorKind kind = KindOf(validator);
  return kind == ValidatorKind::kProtocol || kind == ValidatorKind::kAcceptance ||
         kind == ValidatorKind::kCriteria;
}

bool LacksCriteria(const v1::Validator& validator) {
  return IsJudge(validator) && KindOf(validator) != ValidatorKind::kProtocol &&
         validator.criteria().empty();
}

absl::StatusOr<v1::Rules> ResolveRules(const v1::Protocol& protocol, std::string_view mode_id,
                                       std::string_view module_id) {
  const v1::Mode* mode = FindById(protocol.modes(), mode_id);
  if (mode == nullptr)
    return NotFound("there is no mode `", mode_id, "`; the modes are ", ListIds(protocol.modes()));
  v1::Rules rules;
  if (!module_id.empty()) {
    const v1::Module* module = FindById(protocol.modules(), module_id);
    if (module == nullptr) {
      return NotFound("there is no module `", module_id, "`; the modules are ",
                      ListIds(protocol.modules()));
    }
    *rules.mutable_module() = *module;
  }
  rules.set_protocol_hash(ProtocolHash(protocol));
  *rules.mutable_mode() = *mode;
  *rules.mutable_protected_paths() = protocol.protected_paths();
  rules.set_policy(protocol.policy());
  *rules.mutable_quorum_threshold() = protocol.quorum_threshold();
  for (const v1::Mode& other : protocol.modes()) {
    if (&other != mode) *rules.add_other_modes() = Outline(other);
  }

  *rules.mutable_constraints() = protocol.global_constraints();
  rules.mutable_constraints()->MergeFrom(mode->constraints());
  for (const auto* ids : {&mode->validators(), &rules.module().validators()}) {
    for (const std::string& id : *ids) AddValidator(*FindById(protocol.validators(), id), rules);
  }
  if (rules.has_module()) {
    // The module's paths take the place of every other scope.
    for (auto scope = rules.mutable_constraints()->begin();
         scope != rules.mutable_constraints()->end();) {
      const bool replaced = scope->predicate() == v1::PREDICATE_FILES_IN_SCOPE;
      scope = replaced ? rules.mutable_constraints()->erase(scope) : scope + 1;
    }
    v1::Constraint& scope = *rules.add_constraints();
    scope.set_id(absl::StrCat("module:", module_id));
    scope.set_predicate(v1::PREDICATE_FILES_IN_SCOPE);
    scope.set_severity(v1::SEVERITY_BLOCKER);
    *scope.mutable_scope_paths() = rules.module().paths();
  }

  v1::Execution& execution = *rules.mutable_execution() = protocol.execution();
  if (mode->delivery() != v1::DELIVERY_UNSPECIFIED) execution.set_delivery(mode->delivery());
  if (mode->has_max_recovery_depth()) execution.set_max_recovery_depth(mode->max_recovery_depth());
  return rules;
}

absl::StatusOr<v1::Rules> ResolveHandoffRules(const v1::Protocol& protocol,
                                              std::string_view mode_id, std::string_view module_id,
                                              std::string_view from_mode_id) {
  ABSL_ASSIGN_OR_RETURN(v1::Rules rules, ResolveRules(protocol, mode_id, module_id));
  if (const v1::Mode* from = FindById(protocol.modes(), from_mode_id)) {
    for (const std::string& id : from->validators()) {
      const v1::Validator& validator = *FindById(protocol.validators(), id);
      if (validator.phase() == v1::PHASE_MODE_TRANSITION) AddValidator(validator, rules);
    }
  }
  return rules;
}

}  // namespace snodo
