// The agent loop: asks a model, runs the tools that it calls, and goes on until it stops calling.
// A governed task and a terminal conversation differ only in their host.
#pragma once

#include <string>
#include <vector>

#include "worker/llm/conversation.h"

namespace snodo {

// Holds the conversation, the model and the tools.
class LoopHost {
 public:
  virtual ~LoopHost() = default;

  // The model's next reply, which is not yet part of the conversation. Fails as Model does.
  virtual absl::StatusOr<Reply> Ask() = 0;
  // Adds the reply to the conversation, with the result of each call that it makes.
  virtual absl::Status Accept(Reply reply) = 0;
  // Adds words of our own.
  virtual absl::Status Tell(std::string text) = 0;
  // Makes the conversation shorter. False if there is nothing to drop.
  virtual absl::StatusOr<bool> Compact() = 0;
};

struct LoopEnd {
  enum class Reason { kCompleted, kOutOfTurns, kOutOfTime, kRepeating, kRefused };

  Reason reason;
  // The model's last words, or what it repeated.
  std::string words;
};

absl::StatusOr<LoopEnd> RunLoop(LoopHost& host, int max_turns);

}  // namespace snodo
