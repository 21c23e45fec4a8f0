#include "worker/llm/wire.h"

namespace snodo {

absl::Status Wire::ReadEvent(std::string_view data) {
  if (data == "[DONE]") return absl::OkStatus();
  const absl::StatusOr<Json> event = ParseJson(data);
  if (!event.ok())
    return absl::UnavailableError(
        absl::StrCat("an event in the reply is ", event.status().message()));
  if (const std::string error = DescribeProviderError(*event); !error.empty())
    return absl::UnavailableError(error);
  return Read(*event);
}

std::unique_ptr<Wire> MakeWire(v1::WireFormat format) {
  switch (format) {
    case v1::WIRE_FORMAT_ANTHROPIC:
      return MakeAnthropicWire();
    case v1::WIRE_FORMAT_OPENAI_RESPONSES:
      return MakeResponsesWire();
    case v1::WIRE_FORMAT_GEMINI:
      return MakeGeminiWire();
    default:
      return MakeOpenAiWire();
  }
}

std::string DescribeProviderError(const Json& body) {
  const Json& nested = Member(body, "error");
  if (nested.is_null() && TextMember(body, "type") != "error") return "";
  const Json& error = nested.is_null() ? body : nested;
  if (!Member(error, "message").is_string())
    return error.is_string() ? error.get<std::string>() : DumpJson(error);
  for (const char* name : {"code", "status", "type"}) {
    if (const std::string code = TextMember(error, name); !code.empty())
      return absl::StrCat(TextMember(error, "message"), " (", code, ")");
  }
  return absl::StrCat(TextMember(error, "message"), " (error)");
}

absl::Status StreamCutShort() {
  return absl::UnavailableError("the reply broke off before its end");
}

int64_t TokenCount(const Json& usage, std::string_view name) {
  const int64_t count = IntMember(usage, name);
  return count >= 0 && count <= INT32_MAX ? count : 0;
}

int64_t ThinkingTokens(const WireCall& call) {
  // Between the least that Claude takes and the most that every Gemini does.
  constexpr int64_t kLeast = 1024;
  constexpr int64_t kMost = 24'576;
  const std::string& effort = call.reasoning_effort;
  if (effort.empty() || call.max_tokens < 2 * kLeast) return 0;
  const int64_t share =
      effort == "low" || effort == "minimal" ? 0 : call.max_tokens / (effort == "medium" ? 4 : 2);
  return std::clamp(share, kLeast, kMost);
}

std::string ResultText(const ToolResult& result) {
  return (result.is_error ? "Error: " : "") + result.text;
}

}  // namespace snodo
