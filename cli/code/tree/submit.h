// Sends a conversation's change through the project's gate, with `snodo submit`.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/code/tree/user_tree.h"
#include "common/base/json.h"

namespace snodo::code {

struct Submitted {
  int exit_code = 0;
  // What `snodo submit --json` printed.
  Json payload;
};

absl::Status CheckCanSubmit(const Place& place);

// Submits `paths` and whatever else is staged; from a worktree, all that it holds. In the user's
// own tree they stay staged, which lets their branch move to the landed commit without touching a
// file. The gate's progress goes to standard error.
absl::StatusOr<Submitted> Submit(const UserTree& tree, const std::vector<std::string>& paths,
                                 const std::string& spec,
                                 const std::function<void(const std::string&)>& say);

}  // namespace snodo::code
