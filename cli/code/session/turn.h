// Carries one prompt to its end, on the agent loop that governed tasks use.
#pragma once

#include <string>

#include "cli/code/session/session.h"

namespace snodo::code {

struct PromptResult {
  bool completed() const { return stop_reason == "completed"; }

  // As docs/code.md lists them.
  std::string stop_reason;
  // The model's last words.
  std::string text;
  // Why it stopped, unless it completed.
  std::string problem;
  int turns = 0;
};

// However it ends, the conversation can go on.
PromptResult RunPrompt(Session& session, const std::string& prompt,
                       const Cancellation& cancellation);

// Replaces the conversation so far with a summary. False if there is nothing to drop.
absl::StatusOr<bool> CompactNow(Session& session, const Cancellation& cancellation);

}  // namespace snodo::code
