// Separation of duties, and the approvals that a change needs before it is delivered.
#pragma once

#include "controller/engine/draft.h"

namespace snodo {

// Stands where a validator's id would, in questions and decisions.
inline constexpr std::string_view kApprovalsId = "execution.approvals";

// Records that the caller has had a hand in the task.
void NoteContributor(Draft& draft);

// On a team server, refuses a caller who has had a hand in the task. `act` is what they tried.
absl::Status CheckIsAnother(Draft& draft, std::string_view act);

// Returns true if the change still lacks approvals, and has then asked for them.
bool AskForApprovals(Draft& draft);

// Refuses anyone whose approval would not count.
absl::Status CheckApprover(Draft& draft);

}  // namespace snodo
