#include "worker/llm/prompt_size.h"

#include <absl/functional/function_ref.h>
#include <absl/strings/ascii.h>

namespace snodo {
namespace {

// For the marks around a message.
constexpr int64_t kFrameTokens = 8;
// No server's context is smaller, so a count below it is not that of a prompt cut to fit.
constexpr int64_t kLeastContextTokens = 1000;

void ForEachText(const Message& message, absl::FunctionRef<void(std::string_view)> visit) {
  if (const auto* text = std::get_if<std::string>(&message)) return visit(*text);
  if (const auto* reply = std::get_if<Reply>(&message)) {
    visit(reply->text);
    for (const ToolCall& call : reply->calls) visit(call.arguments);
    return;
  }
  for (const ToolResult& result : std::get<std::vector<ToolResult>>(message)) visit(result.text);
}

}  // namespace

int64_t LikelyTokens(const Conversation& conversation) {
  int64_t tokens = 0;
  const auto add = [&](std::string_view text) {
    tokens += std::ssize(text) / kBytesPerToken + kFrameTokens;
  };
  add(conversation.system);
  for (const ToolSpec& tool : conversation.tools)
    add(tool.name + tool.description + DumpJson(tool.parameters));
  for (const Message& message : conversation.messages) {
    if (const auto* reply = std::get_if<Reply>(&message);
        reply != nullptr && reply->prompt_tokens > 0) {
      tokens = reply->prompt_tokens + reply->completion_tokens;
    } else {
      ForEachText(message, add);
    }
  }
  return tokens;
}

bool WasCut(const Conversation& conversation, int64_t counted_tokens) {
  if (counted_tokens < kLeastContextTokens) return false;
  // Tokenizers give a word at least one token.
  int64_t words = 0;
  const auto count = [&](std::string_view text) {
    for (size_t i = 1; i < text.size(); ++i)
      words += absl::ascii_isalnum(text[i]) && absl::ascii_isspace(text[i - 1]) ? 1 : 0;
  };
  count(conversation.system);
  for (const Message& message : conversation.messages) ForEachText(message, count);
  return counted_tokens < words * 9 / 10;
}

}  // namespace snodo
