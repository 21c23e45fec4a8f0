#include "controller/engine/import.h"

#include "common/protocol/rules.h"
#include "common/task/payload.h"
#include "controller/engine/coding.h"
#include "controller/engine/rounds.h"

namespace snodo {

void TakeBundle(v1::Task& task, const v1::Integration& integration) {
  *task.mutable_bundle() = integration.bundle();
  *task.mutable_publication() = integration.publication();
  task.set_branch(integration.branch());
  v1::TestedTree tested = integration.tested();
  auto& verdicts = *tested.mutable_round()->mutable_verdicts();
  google::protobuf::erase_if(verdicts, [&](const v1::Verdict& verdict) {
    return FindById(task.rules().validators(), verdict.validator_id()) == nullptr;
  });
  if (verdicts.size() == task.rules().validators_size())
    *task.add_tested_trees() = std::move(tested);
}

v1::Rules RulesForBundle(v1::Rules rules) {
  google::protobuf::erase_if(*rules.mutable_validators(), [](const v1::Validator& validator) {
    return validator.phase() != v1::PHASE_POST_EXECUTE || IsJudge(validator) ||
           KindOf(validator) == ValidatorKind::kTestIntegrity;
  });
  // A part with a module had a scope of its own.
  google::protobuf::erase_if(*rules.mutable_constraints(), [](const v1::Constraint& constraint) {
    return constraint.predicate() == v1::PREDICATE_FILES_IN_SCOPE;
  });
  rules.mutable_execution()->clear_approvals();
  return rules;
}

void JudgeImport(Draft& draft) {
  const v1::Import& import = draft.task().imported();
  draft.Emit("change_imported", {{"head_sha", import.source().head()},
                                 {"merge_base_sha", import.source().merge_base()},
                                 {"commit", import.change().commit()},
                                 {"change_size", ChangeSizeJson(import.change())}});
  TakeChange(draft, import.change());
  StartRound(draft, v1::STAGE_CHANGE);
}

}  // namespace snodo
