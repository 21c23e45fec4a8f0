// What differs between providers' APIs: how a request is written, and how its stream is read.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "snodo/v1/worker_service.pb.h"
#include "worker/llm/conversation.h"

namespace snodo {

struct WireCall {
  const v1::ModelEndpoint& endpoint;
  const Conversation& conversation;
  int64_t max_tokens = 0;
  std::optional<double> temperature;
  std::string reasoning_effort;
};

struct WireRequest {
  // After the endpoint's address.
  std::string path;
  Json body;
};

// Serves one call. A failure to read is UNAVAILABLE, in the provider's own words and code.
class Wire {
 public:
  virtual ~Wire() = default;

  virtual WireRequest Request(const WireCall& call) const = 0;
  // Takes the data of one server-sent event.
  absl::Status ReadEvent(std::string_view data);
  // Fails if the stream ended before the provider said why the model stopped.
  virtual absl::StatusOr<Reply> Finish() = 0;
  // Empty until the provider has given its final counts.
  const v1::TokenCounts& tokens() const { return tokens_; }
  // Gets each piece of the reply's text as it is read.
  void set_listener(TextListener listener) { listener_ = std::move(listener); }

 protected:
  virtual absl::Status Read(const Json& event) = 0;

  void Announce(const std::string& text) const {
    if (listener_ && !text.empty()) listener_(text);
  }

  v1::TokenCounts tokens_;

 private:
  TextListener listener_;
};

std::unique_ptr<Wire> MakeWire(v1::WireFormat format);

// The message and code of an error as any of the formats writes it; empty if `body` is not one.
std::string DescribeProviderError(const Json& body);

// For the formats' own files.
std::unique_ptr<Wire> MakeAnthropicWire();
std::unique_ptr<Wire> MakeGeminiWire();
std::unique_ptr<Wire> MakeOpenAiWire();
std::unique_ptr<Wire> MakeResponsesWire();
absl::Status StreamCutShort();
// Zero if it is absent or absurd.
int64_t TokenCount(const Json& usage, std::string_view name);
// For older models, which take an effort as a count. Zero: ask for nothing.
int64_t ThinkingTokens(const WireCall& call);
// For formats that have no mark for a failed tool.
std::string ResultText(const ToolResult& result);

}  // namespace snodo
