// Google's generateContent API.
#include "common/net/http.h"
#include "worker/llm/wire.h"

namespace snodo {
namespace {

Json TextParts(const std::string& text) { return Json::array({{{"text", text}}}); }

// A result names its function, and has an id only if its call had one.
Json ResultParts(const std::vector<ToolResult>& results, const Reply& asked) {
  Json parts = Json::array();
  for (const Json& part : asked.original) {
    const Json& call = Member(part, "functionCall");
    if (!call.is_object() || parts.size() == results.size()) continue;
    const ToolResult& result = results[parts.size()];
    Json response = {{"name", TextMember(call, "name")},
                     {"response", {{result.is_error ? "error" : "output", result.text}}}};
    if (call.contains("id")) response["id"] = call["id"];
    parts.push_back({{"functionResponse", std::move(response)}});
  }
  return parts;
}

Json Contents(const std::vector<Message>& messages) {
  Json contents = Json::array();
  const Reply none;
  const Reply* last = &none;
  for (const Message& message : messages) {
    const auto* reply = std::get_if<Reply>(&message);
    const auto* text = std::get_if<std::string>(&message);
    if (reply != nullptr) last = reply;
    const Json parts = reply != nullptr ? reply->original
                       : text != nullptr
                           ? TextParts(*text)
                           : ResultParts(std::get<std::vector<ToolResult>>(message), *last);
    const char* role = reply != nullptr ? "model" : "user";
    for (const Json& part : parts) {
      if (contents.empty() || contents.back()["role"] != role) contents.push_back({{"role", role}});
      contents.back()["parts"].push_back(part);
    }
  }
  return contents;
}

bool IsBareText(const Json& part) { return part.size() == 1 && Member(part, "text").is_string(); }

class GeminiWire final : public Wire {
 public:
  WireRequest Request(const WireCall& call) const override {
    Json config = {{"maxOutputTokens", call.max_tokens}};
    if (call.temperature) config["temperature"] = *call.temperature;
    if (call.endpoint.model_id().starts_with("gemini-2")) {
      if (const int64_t tokens = ThinkingTokens(call); tokens > 0)
        config["thinkingConfig"] = {{"thinkingBudget", tokens}};
    } else if (!call.reasoning_effort.empty()) {
      config["thinkingConfig"] = {{"thinkingLevel", call.reasoning_effort}};
    }
    Json body = {{"systemInstruction", {{"parts", TextParts(call.conversation.system)}}},
                 {"contents", Contents(call.conversation.messages)},
                 {"generationConfig", std::move(config)}};
    const Json functions = JsonArray(call.conversation.tools, [](const ToolSpec& tool) {
      return Json{{"name", tool.name},
                  {"description", tool.description},
                  {"parametersJsonSchema", tool.parameters}};
    });
    if (!functions.empty()) body["tools"].push_back({{"functionDeclarations", functions}});
    return {absl::StrCat("/models/", UrlEscape(call.endpoint.model_id()),
                         ":streamGenerateContent?alt=sse"),
            std::move(body)};
  }

  absl::Status Read(const Json& chunk) override {
    if (!TextMember(Member(chunk, "promptFeedback"), "blockReason").empty())
      finish_reason_ = "SAFETY";
    for (const Json& candidate : Member(chunk, "candidates")) {
      for (const Json& part : Member(Member(candidate, "content"), "parts")) AddPart(part);
      if (std::string reason = TextMember(candidate, "finishReason"); !reason.empty())
        finish_reason_ = std::move(reason);
    }
    if (Member(chunk, "usageMetadata").is_object()) usage_ = Member(chunk, "usageMetadata");
    if (finish_reason_.empty()) return absl::OkStatus();
    tokens_.set_prompt(TokenCount(usage_, "promptTokenCount"));
    tokens_.set_completion(TokenCount(usage_, "candidatesTokenCount") +
                           TokenCount(usage_, "thoughtsTokenCount"));
    tokens_.set_cache_read(TokenCount(usage_, "cachedContentTokenCount"));
    return absl::OkStatus();
  }

  absl::StatusOr<Reply> Finish() override {
    if (finish_reason_.empty()) return StreamCutShort();
    // The model slipped, and may not slip again.
    if (finish_reason_ == "MALFORMED_FUNCTION_CALL" || finish_reason_ == "OTHER")
      return absl::UnavailableError("the reply ended with " + finish_reason_);
    const bool cut_off = finish_reason_ == "MAX_TOKENS" || finish_reason_ == "CONTINUATION";
    Reply reply{.stop = finish_reason_ == "STOP" ? Reply::Stop::kFinished
                        : cut_off                ? Reply::Stop::kCutOff
                                                 : Reply::Stop::kRefused};
    for (const Json& part : parts_) {
      if (Member(part, "thought") != true) reply.text += TextMember(part, "text");
      const Json& call = Member(part, "functionCall");
      if (!call.is_object() || reply.stop != Reply::Stop::kFinished) continue;
      reply.calls.push_back({absl::StrCat("call_", reply.calls.size()), TextMember(call, "name"),
                             call.contains("args") ? DumpJson(call["args"]) : "{}"});
    }
    reply.original = std::move(parts_);
    return reply;
  }

 private:
  // A part with a signature must go back as it came, so only bare text is joined.
  void AddPart(const Json& part) {
    if (Member(part, "thought") != true) Announce(TextMember(part, "text"));
    if (IsBareText(part) && !parts_.empty() && IsBareText(parts_.back())) {
      parts_.back()["text"].get_ref<std::string&>() += TextMember(part, "text");
    } else if (part.is_object() && (!IsBareText(part) || !TextMember(part, "text").empty())) {
      parts_.push_back(part);
    }
  }

  Json parts_ = Json::array();
  Json usage_;
  std::string finish_reason_;
};

}  // namespace

std::unique_ptr<Wire> MakeGeminiWire() { return std::make_unique<GeminiWire>(); }

}  // namespace snodo
