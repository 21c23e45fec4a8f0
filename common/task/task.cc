#include "common/task/task.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "common/base/text.h"
#include "common/protocol/words.h"

namespace snodo {

bool IsAtRest(const v1::Task& task) { return task.state() >= v1::TASK_STATE_ESCALATED; }

bool IsClosed(const v1::Task& task) {
  return task.state() == v1::TASK_STATE_LANDED || task.state() == v1::TASK_STATE_ABANDONED ||
         task.state() == v1::TASK_STATE_FINISHED_BY_HAND ||
         (task.has_inquiry() && IsAtRest(task) && task.pending_decisions().empty());
}

bool IsValidation(const v1::Task& task) { return !task.inquiry().agent_task_id().empty(); }

bool IsAsked(const v1::Inquiry& inquiry, const v1::Validator& validator) {
  return validator.phase() == inquiry.phase() &&
         (inquiry.validator_ids().empty() ||
          std::ranges::contains(inquiry.validator_ids(), validator.id()));
}

bool HasPassed(const v1::Task& task) {
  return task.state() == v1::TASK_STATE_COMPLETED || task.state() == v1::TASK_STATE_UNMERGED ||
         task.state() == v1::TASK_STATE_LANDED;
}

const v1::Rules& CurrentRules(const v1::Task& task) {
  return task.has_handoff_rules() ? task.handoff_rules() : task.rules();
}

bool NeedsRemote(v1::Delivery delivery) {
  return delivery == v1::DELIVERY_MERGE_QUEUE || PushesOwnBranch(delivery);
}

bool PushesOwnBranch(v1::Delivery delivery) {
  return delivery == v1::DELIVERY_PUSH_BRANCH || delivery == v1::DELIVERY_CHANGE_REQUEST;
}

Destination DestinationOf(const v1::Task& task) {
  if (task.plan().integrates()) return Destination::kIntegration;
  if (PushesOwnBranch(task.delivery())) return Destination::kOwnBranch;
  return NeedsRemote(task.delivery()) ? Destination::kRemote : Destination::kCheckout;
}

std::string TargetName(const v1::Checkout& checkout) {
  return PrintablePath(
      absl::StrCat(checkout.remote().name(), checkout.has_remote() ? "/" : "", checkout.branch()));
}

const v1::Round& CurrentRound(const v1::Task& task) {
  switch (task.stage()) {
    case v1::STAGE_CHANGE:
      return task.review();
    case v1::STAGE_HANDOFF:
      return task.handoff();
    case v1::STAGE_RETEST:
      return task.retest();
    default:
      return task.proposal();
  }
}

const v1::Change& CurrentChange(const v1::Task& task) {
  return task.has_landing() ? task.landing() : task.change();
}

bool IsTested(const v1::Task& task) {
  return task.has_landing() ? task.retest().tested()
                            : task.review().tested() || task.handoff().tested();
}

std::string_view HaltType(v1::HaltCause cause) {
  switch (cause) {
    case v1::HALT_CAUSE_ESCALATED:
      return "escalate";
    case v1::HALT_CAUSE_VALIDATOR_ERROR:
      return "validator_error";
    case v1::HALT_CAUSE_ENVIRONMENT_ERROR:
    case v1::HALT_CAUSE_EXECUTION_ERROR:
    case v1::HALT_CAUSE_TURN_BUDGET_EXHAUSTED:
    case v1::HALT_CAUSE_BUDGET_EXHAUSTED:
      return "environment_error";
    case v1::HALT_CAUSE_INTERNAL_ERROR:
      return "internal_error";
    default:
      return "blocker";
  }
}

std::string StatusWord(const v1::Task& task) {
  if (!IsAtRest(task)) return "running";
  const bool halted =
      task.state() == v1::TASK_STATE_HALTED || task.state() == v1::TASK_STATE_ESCALATED;
  return halted ? std::string(HaltType(task.halt().cause())) : Word(task.state());
}

std::string TaskBranch(std::string_view prefix, std::string_view task_id, std::string_view spec) {
  std::string slug;
  int words = 0;
  for (const std::string_view word :
       absl::StrSplit(spec, absl::ByAsciiWhitespace(), absl::SkipEmpty())) {
    if (++words > 5) break;
    std::string kept = absl::AsciiStrToLower(word);
    std::erase_if(kept, [](char c) { return !absl::ascii_isalnum(c) && c != '-'; });
    if (!kept.empty()) absl::StrAppend(&slug, slug.empty() ? "" : "-", kept);
  }
  return absl::StrCat(prefix, "/", task_id, "/", slug.empty() ? "task" : slug.substr(0, 80));
}

std::string DescribeEnding(const v1::CommandRun& run) {
  return run.stopped_by().empty() ? absl::StrCat("exited with ", run.exit_code())
                                  : "was stopped by " + run.stopped_by();
}

void AddUsage(const v1::Usage& usage, google::protobuf::RepeatedPtrField<v1::Usage>& totals) {
  for (v1::Usage& total : totals) {
    if (total.role() != usage.role() || total.model() != usage.model() ||
        total.validator_id() != usage.validator_id())
      continue;
    total.set_calls(total.calls() + usage.calls());
    total.set_prompt_tokens(total.prompt_tokens() + usage.prompt_tokens());
    total.set_completion_tokens(total.completion_tokens() + usage.completion_tokens());
    total.set_unmeasured_calls(total.unmeasured_calls() + usage.unmeasured_calls());
    total.set_cached_tokens(total.cached_tokens() + usage.cached_tokens());
    total.set_cost(total.cost() + usage.cost());
    total.set_priced_calls(total.priced_calls() + usage.priced_calls());
    total.set_seconds(total.seconds() + usage.seconds());
    return;
  }
  *totals.Add() = usage;
}

absl::Time FromProto(const google::protobuf::Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

google::protobuf::Timestamp ToProto(absl::Time time) {
  google::protobuf::Timestamp stamp;
  stamp.set_seconds(absl::ToUnixSeconds(time));
  stamp.set_nanos(static_cast<int32_t>(
      absl::ToInt64Nanoseconds(time - absl::FromUnixSeconds(stamp.seconds()))));
  return stamp;
}

std::string CoderModelName(const v1::RunSettings& settings) {
  const auto& endpoints = settings.coder_model().endpoints();
  return endpoints.empty() ? settings.external_coder().model() : endpoints[0].name();
}

std::string DescribeMissingCoder(const v1::ExternalCoder& coder) {
  return absl::StrCat(
      "the coder's program `", coder.program(), "` is not on the sandbox's PATH",
      coder.install_hint().empty() ? "" : ". To install it: ", coder.install_hint());
}

}  // namespace snodo
