// OpenAI's Responses API, used without storing anything there.
#include "worker/llm/wire.h"

namespace snodo {
namespace {

void AddItems(const Message& message, Json& input) {
  if (const auto* text = std::get_if<std::string>(&message))
    return input.push_back({{"role", "user"}, {"content", *text}});
  if (const auto* reply = std::get_if<Reply>(&message)) {
    for (const Json& item : reply->original) input.push_back(item);
    return;
  }
  for (const ToolResult& result : std::get<std::vector<ToolResult>>(message))
    input.push_back({{"type", "function_call_output"},
                     {"call_id", result.call_id},
                     {"output", ResultText(result)}});
}

class ResponsesWire final : public Wire {
 public:
  WireRequest Request(const WireCall& call) const override {
    Json input = Json::array();
    for (const Message& message : call.conversation.messages) AddItems(message, input);
    Json body = {{"model", call.endpoint.model_id()},
                 {"stream", true},
                 {"store", false},
                 {"include", Json::array({"reasoning.encrypted_content"})},
                 {"max_output_tokens", call.max_tokens},
                 {"instructions", call.conversation.system},
                 {"input", std::move(input)}};
    if (call.temperature) body["temperature"] = *call.temperature;
    if (!call.reasoning_effort.empty()) body["reasoning"] = {{"effort", call.reasoning_effort}};
    // A strict schema may have no optional member.
    for (const ToolSpec& tool : call.conversation.tools) {
      body["tools"].push_back({{"type", "function"},
                               {"name", tool.name},
                               {"description", tool.description},
                               {"parameters", tool.parameters},
                               {"strict", false}});
    }
    return {"/responses", std::move(body)};
  }

  absl::Status Read(const Json& event) override {
    const std::string type = TextMember(event, "type");
    if (type == "response.output_text.delta") Announce(TextMember(event, "delta"));
    // Only here is a reasoning item whole.
    if (type == "response.output_item.done") items_.push_back(Member(event, "item"));
    const Json& response = Member(event, "response");
    if (const Json& usage = Member(response, "usage"); usage.is_object()) {
      const Json& details = Member(usage, "input_tokens_details");
      tokens_.set_prompt(TokenCount(usage, "input_tokens"));
      tokens_.set_completion(TokenCount(usage, "output_tokens"));
      tokens_.set_cache_read(TokenCount(details, "cached_tokens"));
      tokens_.set_cache_write(TokenCount(details, "cache_write_tokens"));
    }
    if (type == "response.failed")
      return absl::UnavailableError("the reply failed: " + DescribeProviderError(response));
    if (type == "response.completed") stop_ = Reply::Stop::kFinished;
    if (type == "response.incomplete" ||
        (stop_ && TextMember(response, "status") == "incomplete")) {
      const bool filtered =
          TextMember(Member(response, "incomplete_details"), "reason") == "content_filter";
      stop_ = filtered ? Reply::Stop::kRefused : Reply::Stop::kCutOff;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Reply> Finish() override {
    if (!stop_) return StreamCutShort();
    Reply reply{.stop = *stop_};
    for (const Json& item : items_) {
      const std::string type = TextMember(item, "type");
      if (type == "function_call")
        reply.calls.push_back(
            {TextMember(item, "call_id"), TextMember(item, "name"), TextMember(item, "arguments")});
      if (type != "message") continue;
      for (const Json& part : Member(item, "content")) {
        if (TextMember(part, "type") == "refusal") reply.stop = Reply::Stop::kRefused;
        absl::StrAppend(&reply.text, TextMember(part, "text"), TextMember(part, "refusal"));
      }
    }
    if (reply.stop != Reply::Stop::kFinished) reply.calls.clear();
    reply.original = std::move(items_);
    return reply;
  }

 private:
  Json items_ = Json::array();
  std::optional<Reply::Stop> stop_;
};

}  // namespace

std::unique_ptr<Wire> MakeResponsesWire() { return std::make_unique<ResponsesWire>(); }

}  // namespace snodo
