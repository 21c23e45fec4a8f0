// What the user can do with the files that a conversation has changed.
#pragma once

#include <string>
#include <vector>

#include "cli/code/session/session.h"
#include "cli/code/tree/submit.h"

namespace snodo::code {

// Those that differ from how the conversation found them, or last landed them.
absl::StatusOr<std::vector<std::string>> ChangedPaths(Session& session);
absl::StatusOr<std::string> DiffOfChanges(Session& session);

// Takes back the changes of the last prompt that made any, and says what it did. A file that has
// changed since stays as it is.
absl::StatusOr<std::string> Undo(Session& session);
absl::StatusOr<std::string> Redo(Session& session);

// `spec` is by default the user's prompts that are not undone. The model is told the outcome, so
// that it can mend what was turned down.
absl::StatusOr<Submitted> SubmitChanges(Session& session, std::string spec);
std::string DescribeSubmission(const Submitted& submitted);

// In a worktree, commits its changes to its branch.
absl::Status SaveWork(Session& session);

}  // namespace snodo::code
