#include "controller/engine/decisions.h"

#include <absl/strings/strip.h>

#include "common/base/digest.h"
#include "common/protocol/council.h"
#include "common/protocol/policy.h"
#include "common/protocol/roles.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"
#include "common/task/payload.h"
#include "common/task/task.h"
#include "controller/engine/agent_token.h"
#include "controller/engine/delivery.h"
#include "controller/engine/duties.h"
#include "controller/engine/lifecycle.h"
#include "controller/engine/rounds.h"

namespace snodo {
namespace {

std::string ShownCommit(const v1::Task& task) {
  return task.stage() == v1::STAGE_PROPOSAL ? "" : CurrentChange(task).commit();
}

std::string Subject(const v1::Task& task, std::string_view validator_id) {
  return HashFields({JudgedAs(task), Word(task.stage()), CurrentRules(task).protocol_hash(),
                     task.spec(), JudgedSpec(task), ShownCommit(task), validator_id});
}

void Sign(Draft& draft, const v1::PendingDecision& question, const input::Decide& input) {
  v1::Task& task = draft.task();
  v1::Decision& decision = *task.add_decisions();
  *decision.mutable_question() = question;
  decision.set_ruling(input.ruling);
  decision.set_resolved_by(draft.context().person);

  Json fields = {{"decision", Word(input.ruling)},
                 {"justification", Scrub(task, input.justification)},
                 {"resolved_by", decision.resolved_by()}};
  if (question.proposed_model().empty()) {
    decision.set_subject(Subject(task, question.validator_id()));
    fields.update(
        {{"validator_id", question.validator_id()}, {"commit", TextOrNull(question.commit())}});
  } else {
    fields.update({{"proposed_model", question.proposed_model()}, {"scope", question.scope()}});
  }
  Json claims = fields;
  claims.update({{"iat", absl::ToUnixSeconds(draft.context().now)}, {"task_ref", task.id()}});
  if (question.proposed_model().empty()) {
    claims.update({{"adjudicated_severity", question.approvals_wanted() > 0 ? "pass" : "warn"},
                   {"adjudicated_justification", question.finding()},
                   {"subject", decision.subject()}});
  }
  decision.set_record(draft.context().signer.Sign(Signer::Purpose::kDecision, claims));
  fields.update(
      {{"record_id", Sha256Hex(decision.record()).substr(0, 16)}, {"record", decision.record()}});
  draft.Emit("decision_record_issued", fields);
}

absl::Status CheckScope(const v1::Task& task, std::string_view scope) {
  if (absl::StrContains(scope, kCouncilPrefix))
    return InvalidArgument(
        "a council's reviewer keeps its model; change it under `council` in the configuration");
  std::string_view validator_id = scope;
  if (scope == "coder" || (absl::ConsumePrefix(&validator_id, "validator:") &&
                           FindById(CurrentRules(task).validators(), validator_id) != nullptr)) {
    return absl::OkStatus();
  }
  return InvalidArgument("the scope must be `coder` or `validator:<id>`, with one of the ids ",
                         ListIds(CurrentRules(task).validators()));
}

}  // namespace

void Escalate(Draft& draft, std::string_view phase) {
  v1::Task& task = draft.task();
  for (const v1::Verdict& verdict : draft.round().verdicts()) {
    if (!IsOpenWarn(verdict)) continue;
    v1::PendingDecision& question = *task.add_pending_decisions();
    question.set_validator_id(verdict.validator_id());
    question.set_finding(verdict.justification());
    question.set_commit(ShownCommit(task));
  }
  task.set_decision_etag(task.decision_etag() + 1);
  draft.Emit("disagreement_escalated", {{"phase", phase},
                                        {"policy", Word(CurrentRules(task).policy())},
                                        {"validator_results", VerdictsJson(draft.round())},
                                        {"policy_decision", TallyJson(draft.round())}});
  draft.Halt(v1::HALT_CAUSE_ESCALATED, DescribeFailures(task));
}

std::vector<Json> SignedConsents(Draft& draft, const std::string& validator_id) {
  std::vector<Json> consents;
  for (const v1::Decision& decision : draft.task().decisions()) {
    const std::string subject = Subject(draft.task(), validator_id);
    if (decision.subject() != subject) continue;
    Json claims =
        draft.context().signer.Read(Signer::Purpose::kDecision, decision.record()).value_or(Json());
    if (TextMember(claims, "subject") == subject && TextMember(claims, "decision") == "proceed")
      consents.push_back(std::move(claims));
  }
  return consents;
}

std::optional<v1::Verdict> AuthorizedWarn(Draft& draft, const std::string& validator_id) {
  const std::vector<Json> consents = SignedConsents(draft, validator_id);
  if (consents.empty()) return std::nullopt;
  v1::Verdict verdict;
  verdict.set_severity(v1::SEVERITY_WARN);
  verdict.set_justification(TextMember(consents.front(), "adjudicated_justification"));
  verdict.set_authorized(true);
  verdict.set_reused(true);
  return verdict;
}

absl::Status Handle(Draft& draft, const input::Propose& input) {
  v1::Task& task = draft.task();
  const v1::PendingDecision& proposal = input.proposal;
  auto& questions = *task.mutable_pending_decisions();
  v1::PendingDecision* question = nullptr;
  if (proposal.proposed_model().empty()) {
    const auto found =
        std::ranges::find(questions, proposal.validator_id(), &v1::PendingDecision::validator_id);
    if (proposal.validator_id().empty() || found == questions.end()) {
      return FailedPrecondition(task.id(), " has no open warning from `", proposal.validator_id(),
                                "`; blockers and errors cannot be adjudicated");
    }
    question = &*found;
    question->set_proposed_ruling(proposal.proposed_ruling());
  } else {
    ABSL_RETURN_IF_ERROR(CheckScope(task, proposal.scope()));
    if (!IsValidation(task)) ABSL_RETURN_IF_ERROR(CheckNotClosed(task));
    const auto found = std::ranges::find(questions, proposal.scope(), &v1::PendingDecision::scope);
    question = found == questions.end() ? questions.Add() : &*found;
    question->set_scope(proposal.scope());
    question->set_proposed_model(Scrub(task, proposal.proposed_model()));
  }
  question->set_proposal_reason(Scrub(task, proposal.proposal_reason()));
  task.set_decision_etag(task.decision_etag() + 1);
  draft.Emit("decision_proposed", QuestionJson(*question));
  return absl::OkStatus();
}

absl::Status Handle(Draft& draft, const input::Decide& input) {
  v1::Task& task = draft.task();
  if (draft.context().person.empty() || draft.context().member.value_or(TeamMember{}).is_agent)
    return absl::PermissionDeniedError("only a person can decide");
  if (Word(input.ruling).empty())
    return InvalidArgument("the ruling must be proceed, halt or reject");
  if (input.etag != task.decision_etag()) {
    return absl::AbortedError(absl::StrCat(
        "the decision is stale: the task has changed since it was shown; run `snodo authorize ",
        task.id(), "` to see it again"));
  }
  if (task.pending_decisions().empty()) {
    return FailedPrecondition(task.id(), " (", StatusWord(task),
                              ") has no pending decision; only warnings can be authorised");
  }
  const bool proceed = input.ruling == v1::RULING_PROCEED;
  const bool approves =
      std::ranges::any_of(task.pending_decisions(), &v1::PendingDecision::approvals_wanted);
  if (proceed && approves) ABSL_RETURN_IF_ERROR(CheckApprover(draft));
  if (proceed && IsSeparated(task.rules(), "approve"))
    ABSL_RETURN_IF_ERROR(CheckIsAnother(draft, "authorise"));
  if (proceed && !IsValidation(task)) ABSL_RETURN_IF_ERROR(AdoptSettings(task, input.settings));
  for (const v1::PendingDecision& question : task.pending_decisions()) {
    Sign(draft, question, input);
    if (proceed && !question.scope().empty())
      (*task.mutable_model_overrides())[question.scope()] = question.proposed_model();
  }
  draft.ClearQuestions();
  if (task.state() != v1::TASK_STATE_ESCALATED) return absl::OkStatus();

  if (!proceed) {
    draft.Halt(v1::HALT_CAUSE_ESCALATED,
               absl::StrCat("rejected by ", draft.context().person, ": ",
                            approves ? Scrub(task, input.justification) : DescribeFailures(task)));
    return absl::OkStatus();
  }
  draft.OpenJob();
  draft.Say("Authorised by ", draft.context().person);
  if (approves) {
    DeliverChange(draft);
    return absl::OkStatus();
  }
  for (v1::Verdict& verdict : *draft.round().mutable_verdicts()) {
    if (IsOpenWarn(verdict)) verdict.set_authorized(true);
  }
  ConcludeRound(draft);
  return absl::OkStatus();
}

}  // namespace snodo
