// A conversation with a model, in no provider's format.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "common/base/json.h"

namespace snodo {

struct ToolSpec {
  std::string name;
  std::string description;
  // A JSON Schema.
  Json parameters;
};

struct ToolCall {
  std::string id;
  std::string name;
  // As the model wrote them: not necessarily JSON.
  std::string arguments;
};

struct ToolResult {
  std::string call_id;
  std::string text;
  bool is_error = false;
};

struct Reply {
  enum class Stop { kFinished, kCutOff, kRefused };

  Stop stop = Stop::kFinished;
  std::string text;
  // Empty unless the reply finished.
  std::vector<ToolCall> calls;
  // The provider's own form of the message, which it wants back unchanged, reasoning included.
  Json original;
  // Zero if the provider reported none.
  int64_t prompt_tokens = 0;
  int64_t completion_tokens = 0;
};

// A string is what the user says.
using Message = std::variant<std::string, Reply, std::vector<ToolResult>>;

// Providers bind reasoning to all that came before it, so only ever append to one.
struct Conversation {
  std::string system;
  std::vector<ToolSpec> tools;
  std::vector<Message> messages;
};

using Embeddings = std::vector<std::vector<float>>;

using TextListener = std::function<void(std::string_view piece)>;

// All of a reply, so that one read back is sent to its provider unchanged.
Json ReplyToJson(const Reply& reply);
Reply ReplyFromJson(const Json& json);

}  // namespace snodo
