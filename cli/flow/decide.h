// What a person sees of a pending decision, and how their ruling is sent.
#pragma once

#include <string>

#include "cli/flow/open_project.h"

namespace snodo {

// Each part has its heading, and ends in a newline.
struct Review {
  std::string spec;
  // Empty if the questions are not about a change.
  std::string diff;
  std::string questions;
};

// ABORTED if the task's commit is no longer that of `task`.
absl::StatusOr<Review> ReadReview(const Client& client, const v1::Task& task);

// ABORTED unless the questions, and so the commit, are still those that were `shown`. An escalated
// task that proceeds needs a follower to deliver it.
absl::StatusOr<v1::Task> Decide(const ConnectedProject& open, const v1::Task& shown,
                                v1::Ruling ruling, const std::string& reason);

}  // namespace snodo
