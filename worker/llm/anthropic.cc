// The Messages API.
#include <re2/re2.h>

#include <map>

#include "common/base/text.h"
#include "worker/llm/wire.h"

namespace snodo {
namespace {

Json TextBlock(const std::string& text) { return {{"type", "text"}, {"text", text}}; }

Json Content(const Message& message) {
  if (const auto* text = std::get_if<std::string>(&message)) return Json::array({TextBlock(*text)});
  if (const auto* reply = std::get_if<Reply>(&message)) return reply->original;
  return JsonArray(std::get<std::vector<ToolResult>>(message), [](const ToolResult& result) {
    return Json{{"type", "tool_result"},
                {"tool_use_id", result.call_id},
                {"content", result.text},
                {"is_error", result.is_error}};
  });
}

void Append(Json& block, const char* field, const std::string& more) {
  if (!block[field].is_string()) block[field] = "";
  block[field].get_ref<std::string&>() += more;
}

class AnthropicWire final : public Wire {
 public:
  WireRequest Request(const WireCall& call) const override {
    const Conversation& conversation = call.conversation;
    Json messages = Json::array();
    for (const Message& message : conversation.messages) {
      Json content = Content(message);
      // The API refuses an empty message, and joins neighbours of one role by itself.
      if (content.empty()) continue;
      messages.push_back({{"role", std::holds_alternative<Reply>(message) ? "assistant" : "user"},
                          {"content", std::move(content)}});
    }
    // Cache the part that every task shares, and the conversation so far if it may go on.
    const Json cache = {{"type", "ephemeral"}};
    Json system = TextBlock(conversation.system);
    system["cache_control"] = cache;
    if (!conversation.tools.empty()) messages.back()["content"].back()["cache_control"] = cache;

    Json body = {{"model", call.endpoint.model_id()},
                 {"max_tokens", call.max_tokens},
                 {"stream", true},
                 {"system", Json::array({system})},
                 {"messages", std::move(messages)}};
    if (call.temperature) body["temperature"] = *call.temperature;
    static const RE2 kOlder(R"(^claude-(3|\w+-4(-[015])?(-\d{8})?$))");
    if (RE2::PartialMatch(call.endpoint.model_id(), kOlder)) {
      if (const int64_t tokens = ThinkingTokens(call); tokens > 0)
        body["thinking"] = {{"type", "enabled"}, {"budget_tokens", tokens}};
    } else if (!call.reasoning_effort.empty()) {
      body["thinking"] = {{"type", "adaptive"}};
      body["output_config"] = {{"effort", call.reasoning_effort}};
    }
    for (const ToolSpec& tool : conversation.tools) {
      body["tools"].push_back({{"name", tool.name},
                               {"description", tool.description},
                               {"input_schema", tool.parameters}});
    }
    return {"/messages", std::move(body)};
  }

  absl::Status Read(const Json& event) override {
    const std::string type = TextMember(event, "type");
    if (type == "message_start") ReadUsage(Member(Member(event, "message"), "usage"));
    if (type == "content_block_start" && Member(event, "content_block").is_object()) {
      blocks_[IntMember(event, "index")].json = Member(event, "content_block");
    }
    if (type == "content_block_delta") ReadDelta(IntMember(event, "index"), Member(event, "delta"));
    if (type == "message_delta") {
      if (std::string reason = TextMember(Member(event, "delta"), "stop_reason"); !reason.empty())
        stop_reason_ = std::move(reason);
      ReadUsage(Member(event, "usage"));
      if (usage_.contains("output_tokens")) {
        tokens_.set_cache_read(usage_["cache_read_input_tokens"]);
        tokens_.set_cache_write(usage_["cache_creation_input_tokens"]);
        tokens_.set_prompt(usage_["input_tokens"] + tokens_.cache_read() + tokens_.cache_write());
        tokens_.set_completion(usage_["output_tokens"]);
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Reply> Finish() override {
    if (stop_reason_.empty()) return StreamCutShort();
    if (stop_reason_ == "model_context_window_exceeded")
      return absl::UnavailableError("the reply ran past the context window");
    if (stop_reason_ == "schema_enforcement_failed")
      return absl::UnavailableError("the reply did not fit its schema");
    Reply reply{.original = Json::array()};
    if (stop_reason_ == "refusal") {
      reply.stop = Reply::Stop::kRefused;
    } else if (stop_reason_ != "end_turn" && stop_reason_ != "tool_use" &&
               stop_reason_ != "stop_sequence") {
      reply.stop = Reply::Stop::kCutOff;
    }
    for (auto& [index, block] : blocks_) {
      const std::string type = TextMember(block.json, "type");
      if (type == "text" && CleanText(TextMember(block.json, "text")).empty()) continue;
      if (type == "text") reply.text += TextMember(block.json, "text");
      if (type == "tool_use" && reply.stop == Reply::Stop::kFinished) {
        if (block.arguments.empty()) block.arguments = DumpJson(Member(block.json, "input"));
        reply.calls.push_back(
            {TextMember(block.json, "id"), TextMember(block.json, "name"), block.arguments});
        const Json input = ParseJson(block.arguments).value_or(Json());
        block.json["input"] = input.is_object() ? input : Json::object();
      }
      reply.original.push_back(std::move(block.json));
    }
    return reply;
  }

 private:
  struct Block {
    Json json;
    std::string arguments;
  };

  void ReadDelta(int64_t index, const Json& delta) {
    const auto found = blocks_.find(index);
    if (found == blocks_.end()) return;
    found->second.arguments += TextMember(delta, "partial_json");
    Announce(TextMember(delta, "text"));
    for (const char* field : {"text", "thinking", "signature"}) {
      if (Member(delta, field).is_string())
        Append(found->second.json, field, TextMember(delta, field));
    }
  }

  // Counts are cumulative.
  void ReadUsage(const Json& usage) {
    for (const auto& [name, count] : usage.items()) {
      if (count.is_number_unsigned()) usage_[name] = TokenCount(usage, name);
    }
  }

  std::map<int64_t, Block> blocks_;
  std::map<std::string, int64_t> usage_;
  std::string stop_reason_;
};

}  // namespace

std::unique_ptr<Wire> MakeAnthropicWire() { return std::make_unique<AnthropicWire>(); }

}  // namespace snodo
