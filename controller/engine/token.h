// Validation tokens: proof that a task's proposal passed, good for starting one coder.
#pragma once

#include <absl/time/time.h>

#include <string>
#include <string_view>

#include "controller/engine/signer.h"
#include "snodo/v1/task.pb.h"

namespace snodo {

class Draft;

struct ValidationToken {
  std::string jwt;
  std::string id;
  absl::Time expires_at;
};

// Tallies the proposal's verdicts afresh, and refuses beside a blocker or an open escalation.
// Different nonces give different tokens.
absl::StatusOr<ValidationToken> IssueToken(const Signer& signer, const v1::Task& task,
                                           absl::Time now, std::string_view nonce);

// The same for the draft's task, with its `token_issued` event.
absl::StatusOr<ValidationToken> IssueAndRecordToken(Draft& draft);

// The token's id, if it is ours, is for this task and has not expired (DEADLINE_EXCEEDED). Whether
// it was spent is for the store to say.
absl::StatusOr<std::string> CheckToken(const Signer& signer, const std::string& jwt,
                                       std::string_view task_id, absl::Time now);

}  // namespace snodo
