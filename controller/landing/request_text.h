// The text that goes to a code host, and that comes from one. Users' and models' words travel in
// code blocks, where they mention nobody, run no quick action and load no image.
#pragma once

#include "common/audit/chain.h"
#include "controller/landing/code_host.h"

namespace snodo {

// `head` is where the chain ended once the task had passed.
RequestDraft DraftRequest(const v1::Task& task, const ChainHead& head);
std::string StatusDescription(const v1::Task& task, const ChainHead& head);

// A request as a task's background. What does not fit is named as left out.
std::string RequestAsBackground(int64_t number, const v1::GetChangeRequestResponse& request,
                                const std::vector<Passage>& comments,
                                const std::vector<Passage>& diff);

// An agent's words, as a description or a comment.
absl::StatusOr<std::string> FromAgent(std::string_view text);
// For an agent to read. What does not fit is named as left out.
std::string DiscussionText(const v1::GetChangeRequestResponse& request,
                           const std::vector<Passage>& comments);
std::string DiffText(const std::vector<Passage>& diff);

}  // namespace snodo
