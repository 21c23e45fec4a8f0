// Sizes a prompt without the model's own tokenizer.
#pragma once

#include <cstdint>

#include "worker/llm/conversation.h"

namespace snodo {

// Code takes a little over this, and prose more.
inline constexpr int64_t kBytesPerToken = 3;

// A guess on the high side. What the provider has already counted is taken as it counted it.
int64_t LikelyTokens(const Conversation& conversation);

// Whether a server that counted so few tokens cannot have read all of it.
bool WasCut(const Conversation& conversation, int64_t counted_tokens);

}  // namespace snodo
