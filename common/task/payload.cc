#include "common/task/payload.h"

#include "common/base/text.h"
#include "common/protocol/policy.h"
#include "common/protocol/words.h"
#include "common/task/task.h"

namespace snodo {
namespace {

constexpr int kAttemptsShown = 20;

Json VerdictJson(const v1::Verdict& verdict) {
  Json json = {{"validator_id", verdict.validator_id()},
               {"severity", Word(verdict.severity())},
               {"justification", verdict.justification()},
               {"error", verdict.error()}};
  if (verdict.severity_original() != v1::SEVERITY_UNSPECIFIED)
    json["severity_original"] = Word(verdict.severity_original());
  if (!verdict.cited_criteria().empty())
    json["cited_criteria"] = JsonArray(verdict.cited_criteria());
  if (!verdict.examined().empty()) json["examined"] = JsonArray(verdict.examined());
  if (verdict.skipped()) json["skipped"] = true;
  if (verdict.reused()) json["reused"] = true;
  if (verdict.authorized()) json["authorized"] = true;
  if (verdict.needs_person()) json["needs_person"] = true;
  if (verdict.has_tool_access_missing()) {
    json["tool_access_missing"] = {{"criterion", verdict.tool_access_missing().criterion()},
                                   {"capability", verdict.tool_access_missing().capability()}};
  }
  return json;
}

Json RoundJson(const v1::Round& round) {
  return {{"outcome", !round.has_tally()        ? "skipped"
                      : Proceeds(round.tally()) ? "passed"
                                                : Word(round.tally().action())},
          {"validator_results", VerdictsJson(round)},
          {"policy_decision", TallyJson(round)}};
}

Json AttemptsJson(const v1::Task& task) {
  const int omitted = std::max(0, task.attempts_size() - kAttemptsShown);
  Json history = Json::array();
  for (int i = omitted; i < task.attempts_size(); ++i) {
    history.push_back(
        {{"attempt", task.attempts(i).number()}, {"outcome", Word(task.attempts(i).outcome())}});
  }
  return {{"total", task.attempts_size()},
          {"coder_dispatches", task.coder_dispatches()},
          {"history", history},
          {"omitted", omitted}};
}

Json RewriteJson(const v1::Task& task) {
  if (task.rewrite().attempt() == 0) return nullptr;
  return {
      {"attempt", task.rewrite().attempt()},
      {"triggered_by", JsonArray(task.rewrite().triggered_by())},
      {"original", task.spec()},
      {"authored", task.rewrite().authored().empty() ? task.spec() : task.rewrite().authored()}};
}

void AddCoderReport(const v1::Task& task, Json& payload) {
  const v1::CoderReport& report = task.coder_report();
  if (report.stop_reason() == v1::STOP_REASON_TIMED_OUT) {
    payload["timed_out"] = true;
    payload["timeout_seconds"] = task.settings().coder_timeout_seconds();
  }
  if (report.stop_reason() == v1::STOP_REASON_TURN_BUDGET) payload["turn_budget_exhausted"] = true;
  if (task.halt().cause() == v1::HALT_CAUSE_HEAD_NOT_MOVED)
    payload["commit_reason"] = task.halt().reason();
  if (!report.output_tail().empty()) payload["output_tail"] = ToUtf8(report.output_tail());
  payload["coder_report"] = {{"stop_reason", Word(report.stop_reason())},
                             {"files_written", JsonArray(report.files_written())},
                             {"files_read", JsonArray(report.files_read())}};
}

}  // namespace

Json VerdictsJson(const v1::Round& round) {
  Json verdicts = Json::array();
  for (const v1::Verdict& verdict : round.verdicts()) {
    if (verdict.severity() != v1::SEVERITY_UNSPECIFIED) verdicts.push_back(VerdictJson(verdict));
  }
  return verdicts;
}

Json TallyJson(const v1::Round& round) {
  if (!round.has_tally()) return nullptr;
  const v1::Tally& tally = round.tally();
  return {{"action", Word(tally.action())},         {"consensus_achieved", Proceeds(tally)},
          {"pass_count", tally.pass_count()},       {"warn_count", tally.warn_count()},
          {"blocker_count", tally.blocker_count()}, {"total_count", tally.total_count()},
          {"justification", tally.justification()}};
}

Json ChangeSizeJson(const v1::Change& change) {
  if (change.commit().empty()) return nullptr;
  return {{"files_changed", change.files_size()},
          {"lines_added", change.insertions()},
          {"lines_deleted", change.deletions()}};
}

Json QuestionJson(const v1::PendingDecision& question) {
  if (!question.proposed_model().empty()) {
    return {{"type", "set_model"},
            {"scope", question.scope()},
            {"proposed_model", question.proposed_model()},
            {"proposal_reason", TextOrNull(question.proposal_reason())}};
  }
  if (question.approvals_wanted() > 0)
    return {{"type", "approve"},
            {"commit", question.commit()},
            {"approvals_wanted", question.approvals_wanted()}};
  return {{"type", "adjudicate"},
          {"validator_id", question.validator_id()},
          {"finding", question.finding()},
          {"commit", TextOrNull(question.commit())},
          {"proposed_decision", TextOrNull(Word(question.proposed_ruling()))},
          {"proposal_reason", TextOrNull(question.proposal_reason())}};
}

Json HaltPayload(const v1::Task& task) {
  const v1::Halt& halt = task.halt();
  const v1::RunSettings& settings = task.settings();
  const bool passed = HasPassed(task);
  const std::string type = passed            ? "completed"
                           : task.has_halt() ? std::string(HaltType(halt.cause()))
                                             : "";
  Json payload = {{"status", passed            ? "completed"
                             : task.has_halt() ? "blocked"
                                               : Word(task.state())},
                  {"halt_type", TextOrNull(type)},
                  {"final_decision", TextOrNull(type)},
                  {"raw_halt_type", TextOrNull(passed ? type : Word(halt.cause()))},
                  {"phase", passed            ? "complete"
                            : task.has_halt() ? halt.phase()
                                              : "unknown"},
                  {"reason", TextOrNull(passed ? task.delivery_problem() : halt.reason())},
                  {"blocker_reason", TextOrNull(type == "blocker" ? halt.reason() : "")},
                  {"hint", TextOrNull(halt.hint())},
                  {"task_id", task.id()},
                  {"task_spec", task.spec()},
                  {"iteration", task.iteration()},
                  {"current_mode", CurrentRules(task).mode().id()},
                  {"coder", settings.coder_name()},
                  {"coder_model", TextOrNull(CoderModelName(settings))},
                  {"coder_binary", TextOrNull(task.coder_report().binary())},
                  {"coder_version", TextOrNull(task.coder_report().version())},
                  {"judging_model", TextOrNull(task.mock() ? "mock" : settings.judging_model())},
                  {"validator_results", VerdictsJson(CurrentRound(task))},
                  {"policy_decision", TallyJson(CurrentRound(task))},
                  {"pre_validation", RoundJson(task.proposal())},
                  {"post_validation", RoundJson(task.review())},
                  {"spec_authoring", RewriteJson(task)},
                  {"artifacts_count", task.change().files_size()},
                  {"change_size", ChangeSizeJson(task.change())},
                  {"attempts", AttemptsJson(task)},
                  {"state", Word(task.state())},
                  {"mock", task.mock()},
                  {"branch", task.branch()},
                  {"commit", TextOrNull(CurrentChange(task).commit())},
                  {"tested", IsTested(task)},
                  {"delivery", TextOrNull(Word(task.delivery()))},
                  {"change_request_url", TextOrNull(task.publication().request_url())},
                  {"job_id", task.jobs().empty() ? Json() : Json(task.jobs().rbegin()->id())}};
  if (task.has_halt()) {
    payload["adjudicable"] = task.state() == v1::TASK_STATE_ESCALATED;
    payload["retryable"] = halt.retryable();
  }
  if (task.has_coder_report()) AddCoderReport(task, payload);
  return payload;
}

}  // namespace snodo
