#include <deque>

#include "tests/support/format_parts.h"

namespace snodo::test {

using Flaw = ModelAnswer::Flaw;

ModelCall ReadGeminiRequest(const std::string& model, const Json& body) {
  RequireOnly(body, {"contents", "systemInstruction", "generationConfig", "tools"});
  RequireOnly(Member(body, "generationConfig"),
              {"maxOutputTokens", "temperature", "thinkingConfig"});
  ModelCall call{.model = model};
  for (const Json& part : Member(Member(body, "systemInstruction"), "parts"))
    call.system += TextMember(part, "text");
  for (const Json& tool : Member(body, "tools")) {
    for (const Json& function : Member(tool, "functionDeclarations"))
      AddTool(Member(function, "name"), Member(function, "parametersJsonSchema"), call);
  }
  std::deque<std::string> unanswered;
  std::string role;
  for (const Json& content : Member(body, "contents")) {
    RequireOnly(content, {"role", "parts"});
    role = TextMember(content, "role");
    Require((role == "user" || role == "model") && !Member(content, "parts").empty(),
            "contents need a role and parts");
    if (role == "model") {
      ++call.turn;
      call.last_results.clear();
    }
    for (const Json& part : content["parts"]) {
      if (role == "user" && part.contains("text")) call.text += TextMember(part, "text") + "\n";
      if (part.contains("functionCall")) {
        Require(!unanswered.empty() || TextMember(part, "thoughtSignature") == kSignature,
                "function call is missing a thought_signature");
        unanswered.push_back(TextMember(part["functionCall"], "name"));
      }
      if (!part.contains("functionResponse")) continue;
      const Json& result = part["functionResponse"];
      RequireOnly(result, {"name", "response"});
      Require(!unanswered.empty() && unanswered.front() == TextMember(result, "name") &&
                  Member(result, "response").is_object(),
              "a function response must follow its call");
      unanswered.pop_front();
      const std::string text =
          TextMember(result["response"], "output") + TextMember(result["response"], "error") + "\n";
      call.text += text;
      call.last_results += text;
    }
    Require(role == "model" || unanswered.empty(),
            "there must be as many function responses as calls");
  }
  Require(role == "user", "the last turn must be the user's");
  return call;
}

std::vector<std::string> GeminiEvents(const ModelAnswer& answer) {
  std::vector<std::string> events;
  const auto add = [&](const Json& part, const char* finish = nullptr) {
    Json candidate = {{"content", {{"role", "model"}, {"parts", Json::array({part})}}},
                      {"index", 0}};
    Json usage = {{"promptTokenCount", answer.prompt_tokens}};
    if (finish != nullptr) {
      candidate["finishReason"] = finish;
      usage.update({{"cachedContentTokenCount", 60},
                    {"candidatesTokenCount", 15},
                    {"thoughtsTokenCount", 5}});
    }
    events.push_back(Event({{"candidates", Json::array({candidate})},
                            {"usageMetadata", answer.prompt_tokens > 0 ? usage : Json::object()}}));
  };
  add({{"text", kReasoning}, {"thought", true}});
  const size_t space = std::min(answer.text.find(' '), answer.text.size());
  for (const std::string& piece : {answer.text.substr(0, space), answer.text.substr(space)})
    add({{"text", piece}});
  for (const ModelAnswer::Call& call : answer.calls) {
    Json part = {{"functionCall", {{"name", call.name}, {"args", call.arguments}}}};
    // Of calls made together, only the first is signed.
    if (&call == answer.calls.data()) part["thoughtSignature"] = kSignature;
    add(part);
  }
  if (answer.flaw == Flaw::kErrorEvent)
    events.push_back(
        Event({{"error", {{"code", 503}, {"message", "Overloaded"}, {"status", "UNAVAILABLE"}}}}));
  if (!StopsEarly(answer.flaw))
    add({{"text", ""}}, answer.flaw == Flaw::kOutOfTokens ? "MAX_TOKENS"
                        : answer.flaw == Flaw::kRefusal   ? "SAFETY"
                                                          : "STOP");
  return events;
}

}  // namespace snodo::test
