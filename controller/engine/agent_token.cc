#include "controller/engine/agent_token.h"

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/task/task.h"
#include "controller/engine/token.h"

namespace snodo {

std::string ValidationId(std::string_view project_id, std::string_view agent, std::string_view mode,
                         std::string_view agent_task_id) {
  return "task_" + HashFields({"validation", project_id, agent, mode, agent_task_id}).substr(0, 12);
}

const std::string& JudgedAs(const v1::Task& task) {
  return task.stage() == v1::STAGE_PROPOSAL && !task.validation_id().empty() ? task.validation_id()
                                                                             : task.id();
}

void GrantAgentToken(Draft& draft) {
  const absl::StatusOr<ValidationToken> token = IssueAndRecordToken(draft);
  if (!token.ok()) return draft.Emit("token_invalid", {{"reason", token.status().message()}});
  v1::AgentToken& kept = *draft.task().mutable_agent_token();
  kept.set_id(token->id);
  kept.set_record(token->jwt);
  *kept.mutable_expire_time() = ToProto(token->expires_at);
}

absl::Status CheckAgentToken(const Signer& signer, const v1::Task& validation,
                             const TokenUse& use) {
  if (validation.id().empty())
    return FailedPrecondition("there is no validation token; call validate_task first");
  const std::string name = "`" + validation.inquiry().agent_task_id() + "`";
  if (use.spec && CleanText(*use.spec) != validation.spec()) {
    return FailedPrecondition("the token is for another task, ", name,
                              "; call validate_task with exactly this spec");
  }
  if (!validation.has_agent_token()) {
    return FailedPrecondition(
        "there is no validation token, because the status of ", name, " is ",
        StatusWord(validation),
        validation.state() == v1::TASK_STATE_ESCALATED
            ? "; a person decides it with `snodo authorize " + validation.id() + "`"
            : "; call validate_task");
  }
  const v1::AgentToken& token = validation.agent_token();
  if (!token.spent_by().empty()) {
    return FailedPrecondition("the token of ", name, " was spent on ", token.spent_by(),
                              "; follow that task, or for new work call validate_task again");
  }
  if (validation.rules().protocol_hash() != use.protocol_hash) {
    return FailedPrecondition("the protocol has changed since ", name,
                              " was validated; call validate_task again");
  }
  const absl::Status valid = CheckToken(signer, token.record(), validation.id(), use.now).status();
  return valid.ok() ? valid : FailedPrecondition(valid.message(), "; call validate_task again");
}

absl::Status SpendAgentToken(Draft& draft) {
  v1::Task& task = draft.task();
  const Context& context = draft.context();
  v1::Task validation = context.validation;
  if (validation.id() != ValidationId(task.project_id(), context.person, task.rules().mode().id(),
                                      validation.inquiry().agent_task_id()))
    return FailedPrecondition("that is no validation of yours in this mode; call validate_task");
  ABSL_RETURN_IF_ERROR(CheckAgentToken(context.signer, validation,
                                       {task.rules().protocol_hash(), task.spec(), context.now}));
  task.set_validation_id(validation.id());
  *task.mutable_decisions() = validation.decisions();
  *task.mutable_model_overrides() = validation.model_overrides();
  draft.Emit("token_consumed",
             {{"token_id", validation.agent_token().id()}, {"validation_ref", validation.id()}});

  validation.mutable_agent_token()->set_spent_by(task.id());
  validation.set_revision(validation.revision() + 1);
  draft.next().validation = std::move(validation);
  return absl::OkStatus();
}

}  // namespace snodo
