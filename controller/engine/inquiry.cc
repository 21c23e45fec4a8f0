#include "controller/engine/inquiry.h"

#include "common/base/text.h"
#include "common/protocol/rules.h"
#include "common/protocol/words.h"
#include "common/task/task.h"

namespace snodo {

absl::Status CheckInquiry(const input::Submit& input) {
  const v1::Inquiry& inquiry = *input.inquiry;
  const v1::Rules& rules = input.launch.rules;
  if (Word(inquiry.phase()).empty() ||
      (inquiry.phase() == v1::PHASE_PRE_EXECUTE) == input.imported.has_value()) {
    return InvalidArgument("`pre_execute` judges a spec alone, and the other phases a change");
  }
  std::vector<std::string> asked;
  for (const v1::Validator& validator : rules.validators()) {
    if (IsAsked(inquiry, validator)) asked.push_back(validator.id());
  }
  const std::string none = absl::StrCat("the mode `", rules.mode().id(), "` has no `",
                                        Word(inquiry.phase()), "` validator");
  for (const std::string& id : inquiry.validator_ids()) {
    if (!Contains(asked, id))
      return NotFound(none, " named `", id, "`; check --validator, --phase and --mode");
  }
  // A change still has its constraints to meet.
  if (asked.empty() && !input.imported) return NotFound(none, "; choose another --mode");

  return absl::OkStatus();
}

void FinishInquiry(Draft& draft) {
  draft.attempt().set_outcome(v1::ATTEMPT_OUTCOME_PASSED);
  draft.Announce(v1::SEVERITY_PASS, "Passed");
  draft.Rest(v1::TASK_STATE_VALIDATED);
}

}  // namespace snodo
