#include "controller/engine/inquiry.h"

#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"
#include "common/task/task.h"
#include "controller/engine/agent_token.h"

namespace snodo {
namespace {

constexpr size_t kMaxNameBytes = 200;

// A token stands for the word of every validator of the proposal.
absl::Status CheckValidation(const input::Submit& input) {
  const std::string& name = input.inquiry->agent_task_id();
  if (name.size() > kMaxNameBytes || PrintablePath(name) != name)
    return InvalidArgument("a task's name is one line of at most ", kMaxNameBytes, " bytes");
  if (input.imported || !input.inquiry->validator_ids().empty() || !input.background.empty() ||
      input.launch.settings.coder_kind() != v1::CODER_KIND_UNSPECIFIED)
    return InvalidArgument("a validation puts a spec, and nothing else, to all of its validators");
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckInquiry(const input::Submit& input) {
  const v1::Inquiry& inquiry = *input.inquiry;
  const v1::Rules& rules = input.launch.rules;
  if (Word(inquiry.phase()).empty() ||
      (inquiry.phase() == v1::PHASE_PRE_EXECUTE) == input.imported.has_value()) {
    return InvalidArgument("`pre_execute` judges a spec alone, and the other phases a change");
  }
  if (!inquiry.agent_task_id().empty()) ABSL_RETURN_IF_ERROR(CheckValidation(input));
  std::vector<std::string> asked;
  for (const v1::Validator& validator : rules.validators()) {
    if (IsAsked(inquiry, validator)) asked.push_back(validator.id());
  }
  const std::string none = absl::StrCat("the mode `", rules.mode().id(), "` has no `",
                                        Word(inquiry.phase()), "` validator");
  for (const std::string& id : inquiry.validator_ids()) {
    if (!std::ranges::contains(asked, id))
      return NotFound(none, " named `", id, "`; check --validator, --phase and --mode");
  }
  // A change still has its constraints to meet.
  if (asked.empty() && !input.imported) return NotFound(none, "; choose another --mode");

  return absl::OkStatus();
}

void FinishInquiry(Draft& draft) {
  draft.attempt().set_outcome(v1::ATTEMPT_OUTCOME_PASSED);
  draft.Announce(v1::SEVERITY_PASS, "Passed");
  if (IsValidation(draft.task())) GrantAgentToken(draft);
  draft.Rest(v1::TASK_STATE_VALIDATED);
}

}  // namespace snodo
