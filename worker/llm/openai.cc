// The Chat Completions API, at OpenAI and at servers that imitate it.
#include <map>

#include "worker/llm/wire.h"

namespace snodo {
namespace {

void AddMessage(const Message& message, Json& messages) {
  if (const auto* text = std::get_if<std::string>(&message)) {
    // Mistral refuses a user's message straight after a tool's.
    if (messages.back()["role"] != "tool")
      return messages.push_back({{"role", "user"}, {"content", *text}});
    messages.back()["content"].get_ref<std::string&>() += "\n\n" + *text;
    return;
  }
  if (const auto* reply = std::get_if<Reply>(&message)) return messages.push_back(reply->original);
  for (const ToolResult& result : std::get<std::vector<ToolResult>>(message)) {
    messages.push_back(
        {{"role", "tool"}, {"tool_call_id", result.call_id}, {"content", ResultText(result)}});
  }
}

class OpenAiWire final : public Wire {
 public:
  WireRequest Request(const WireCall& call) const override {
    const v1::ModelEndpoint& endpoint = call.endpoint;
    const Conversation& conversation = call.conversation;
    Json messages = Json::array();
    messages.push_back({{"role", "system"}, {"content", conversation.system}});
    for (const Message& message : conversation.messages) AddMessage(message, messages);
    Json body = {
        {"model", endpoint.model_id()}, {"stream", true}, {"messages", std::move(messages)}};
    if (!endpoint.refuses_stream_options()) body["stream_options"] = {{"include_usage", true}};
    // OpenAI's reasoning models refuse the old name, and several compatible servers ignore the new
    // one.

    body[endpoint.first_party() ? "max_completion_tokens" : "max_tokens"] = call.max_tokens;
    if (endpoint.first_party()) body["store"] = false;
    if (call.temperature) body["temperature"] = *call.temperature;
    if (!call.reasoning_effort.empty()) body["reasoning_effort"] = call.reasoning_effort;
    for (const ToolSpec& tool : conversation.tools) {
      body["tools"].push_back({{"type", "function"},
                               {"function",
                                {{"name", tool.name},
                                 {"description", tool.description},
                                 {"parameters", tool.parameters}}}});
    }
    return {"/chat/completions", std::move(body)};
  }

  absl::Status Read(const Json& chunk) override {
    if (const Json& usage = Member(chunk, "usage"); usage.is_object()) {
      const Json& details = Member(usage, "prompt_tokens_details");
      tokens_.set_prompt(TokenCount(usage, "prompt_tokens"));
      // Some servers count reasoning in the total alone.
      tokens_.set_completion(std::max(TokenCount(usage, "completion_tokens"),
                                      TokenCount(usage, "total_tokens") - tokens_.prompt()));
      tokens_.set_cache_read(TokenCount(details, "cached_tokens"));
      tokens_.set_cache_write(TokenCount(details, "cache_write_tokens"));
    }
    for (const Json& choice : Member(chunk, "choices")) {
      ReadDelta(Member(choice, "delta"));
      if (std::string reason = TextMember(choice, "finish_reason"); !reason.empty())
        finish_reason_ = std::move(reason);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Reply> Finish() override {
    if (finish_reason_.empty() || finish_reason_ == "error") return StreamCutShort();
    if (refused_ || finish_reason_ == "content_filter") {
      reply_.stop = Reply::Stop::kRefused;
    } else if (finish_reason_ != "stop" && finish_reason_ != "tool_calls") {
      reply_.stop = Reply::Stop::kCutOff;
    }
    if (reply_.stop != Reply::Stop::kFinished) calls_.clear();
    Json& original = reply_.original = {
        {"role", "assistant"},
        {"content", reply_.text.empty() && !calls_.empty() ? Json() : Json(reply_.text)}};
    if (reasoning_) original["reasoning_content"] = *reasoning_;
    if (!reasoning_details_.empty()) original["reasoning_details"] = reasoning_details_;
    for (auto& [index, call] : calls_) {
      if (call.id.empty()) call.id = absl::StrCat("call_", index);
      if (call.arguments.empty()) call.arguments = "{}";
      original["tool_calls"].push_back(
          {{"id", call.id},
           {"type", "function"},
           {"function", {{"name", call.name}, {"arguments", call.arguments}}}});
      if (signatures_.contains(index))
        original["tool_calls"].back()["extra_content"] = signatures_[index];
      reply_.calls.push_back(std::move(call));
    }
    return std::move(reply_);
  }

 private:
  void ReadDelta(const Json& delta) {
    std::string text = TextMember(delta, "content");
    // Mistral's reasoning models send a list of parts.
    for (const Json& part : Member(delta, "content")) text += TextMember(part, "text");
    Announce(text);
    reply_.text += text;
    refused_ |= !TextMember(delta, "refusal").empty();
    if (Member(delta, "reasoning_content").is_string()) {
      if (!reasoning_) reasoning_.emplace();
      *reasoning_ += TextMember(delta, "reasoning_content");
    }
    for (const Json& detail : Member(delta, "reasoning_details")) AddReasoning(detail);
    for (const Json& part : Member(delta, "tool_calls")) {
      ToolCall& call = calls_[IntMember(part, "index")];
      if (call.id.empty()) call.id = TextMember(part, "id");
      if (call.name.empty()) call.name = TextMember(Member(part, "function"), "name");
      call.arguments += TextMember(Member(part, "function"), "arguments");
      if (part.contains("extra_content"))
        signatures_[IntMember(part, "index")] = part["extra_content"];
    }
  }

  // A block of text comes in fragments, the last with its signature, and must go back whole.
  void AddReasoning(const Json& detail) {
    static const Json kNone;
    const Json& last = reasoning_details_.empty() ? kNone : reasoning_details_.back();
    const std::string type = TextMember(detail, "type");
    if ((type != "reasoning.text" && type != "reasoning.summary") ||
        TextMember(last, "type") != type || Member(last, "index") != Member(detail, "index") ||
        !TextMember(last, "signature").empty())
      return reasoning_details_.push_back(detail);
    Json& block = reasoning_details_.back();
    for (const auto& [name, value] : detail.items()) {
      if ((name == "text" || name == "summary") && block[name].is_string()) {
        block[name].get_ref<std::string&>() += TextMember(detail, name);
      } else if (!value.is_null()) {
        block[name] = value;
      }
    }
  }

  Reply reply_;
  std::map<int64_t, ToolCall> calls_;
  // Gemini's, by the index of their call.
  std::map<int64_t, Json> signatures_;
  std::optional<std::string> reasoning_;
  Json reasoning_details_ = Json::array();
  std::string finish_reason_;
  bool refused_ = false;
};

}  // namespace

std::unique_ptr<Wire> MakeOpenAiWire() { return std::make_unique<OpenAiWire>(); }

}  // namespace snodo
