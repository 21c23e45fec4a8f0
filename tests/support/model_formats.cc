#include "tests/support/model_formats.h"

#include <re2/re2.h>

#include <set>

#include "common/base/text.h"
#include "tests/support/format_parts.h"

namespace snodo::test {
namespace {

using Flaw = ModelAnswer::Flaw;

ModelCall StartCall(const Json& body) {
  Require(Member(body, "stream") == true, "this server only streams");
  Require(!TextMember(body, "model").empty() && Member(body, "messages").is_array(),
          "model and messages are required");
  Require(!body.contains("tools") || !body["tools"].empty(), "tools may not be empty");
  return {.model = TextMember(body, "model")};
}

}  // namespace

void Require(bool holds, const std::string& complaint) {
  if (!holds) throw std::invalid_argument(complaint);
}

void RequireOnly(const Json& object, const std::set<std::string>& known) {
  Require(object.is_object(), "expected an object");
  for (const auto& [key, value] : object.items())
    Require(known.contains(key), "unknown field " + key);
}

void AddTool(const Json& name, const Json& schema, ModelCall& call) {
  Require(name.is_string() && RE2::FullMatch(name.get<std::string>(), "[a-zA-Z0-9_-]{1,64}"),
          "bad tool name");
  Require(TextMember(schema, "type") == "object" && Member(schema, "properties").is_object(),
          "a tool's schema must be an object");
  for (const Json& property : Member(schema, "properties")) {
    Require(TextMember(property, "type") != "array" || property.contains("items"),
            "array schema missing items");
  }
  Require(!std::ranges::contains(call.tools, name.get<std::string>()), "tool names must be unique");
  call.tools.push_back(name);
}

void AddResult(const std::string& id, const std::string& text, std::set<std::string>& unanswered,
               ModelCall& call) {
  Require(unanswered.erase(id) == 1, "a tool result answers no call");
  call.text += text + "\n";
  call.last_results += text + "\n";
}

std::string Event(const Json& data) { return absl::StrCat("data: ", DumpJson(data), "\n\n"); }

std::string NamedEvent(const Json& data) {
  return absl::StrCat("event: ", TextMember(data, "type"), "\n", Event(data));
}

std::vector<std::string> Halves(const Json& arguments) {
  const std::string text = DumpJson(arguments);
  return {text.substr(0, text.size() / 2), text.substr(text.size() / 2)};
}

bool StopsEarly(Flaw flaw) {
  return flaw != Flaw::kNone && flaw != Flaw::kOutOfTokens && flaw != Flaw::kRefusal;
}

ModelCall ReadOpenAiRequest(const Json& body) {
  RequireOnly(body, {"model", "messages", "stream", "stream_options", "max_tokens",
                     "max_completion_tokens", "store", "temperature", "tools", "reasoning_effort"});
  ModelCall call = StartCall(body);
  Require(!call.model.starts_with("gpt-") || !body.contains("max_tokens"),
          "use max_completion_tokens with this model");
  for (const Json& tool : Member(body, "tools")) {
    Require(TextMember(tool, "type") == "function", "a tool's type must be function");
    AddTool(Member(Member(tool, "function"), "name"),
            Member(Member(tool, "function"), "parameters"), call);
  }
  std::set<std::string> unanswered;
  for (const Json& message : body["messages"]) {
    const std::string role = TextMember(message, "role");
    const std::string content = TextMember(message, "content");
    Require(Member(message, "content").is_string() || message.contains("tool_calls"),
            "content must be a string");
    Require(role == "tool" || unanswered.empty(), "every tool call must be answered first");
    if (role == "system") {
      call.system += content;
    } else if (role == "user") {
      call.text += content + "\n";
    } else if (role == "tool") {
      AddResult(TextMember(message, "tool_call_id"), content, unanswered, call);
    } else {
      Require(role == "assistant", "unknown role " + role);
      ++call.turn;
      call.last_results.clear();
      for (const Json& made : Member(message, "tool_calls")) {
        Require(TextMember(message, "reasoning_content") == kReasoning,
                "reasoning_content must be passed back");
        Require(Member(Member(made, "function"), "arguments").is_string(),
                "arguments must be a string");
        unanswered.insert(TextMember(made, "id"));
      }
    }
  }
  Require(unanswered.empty(), "every tool call must be answered");
  return call;
}

ModelCall ReadAnthropicRequest(const Json& body) {
  RequireOnly(body, {"model", "messages", "stream", "max_tokens", "system", "temperature", "tools",
                     "thinking", "output_config"});
  Require(!body.contains("thinking") || TextMember(body["thinking"], "type") == "adaptive",
          "thinking must be adaptive");
  ModelCall call = StartCall(body);
  Require(IntMember(body, "max_tokens") > 0, "max_tokens is required");
  for (const Json& block : Member(body, "system")) call.system += TextMember(block, "text");
  for (const Json& tool : Member(body, "tools"))
    AddTool(Member(tool, "name"), Member(tool, "input_schema"), call);
  std::set<std::string> unanswered;
  std::string role;
  int cache_marks = 1;
  for (const Json& message : body["messages"]) {
    RequireOnly(message, {"role", "content"});
    role = TextMember(message, "role");
    const Json& content = Member(message, "content");
    Require((role == "user" || role == "assistant") && content.is_array() && !content.empty(),
            "a message needs a role and content");
    if (role == "assistant") {
      ++call.turn;
      call.last_results.clear();
    }
    for (const Json& block : content) {
      const std::string type = TextMember(block, "type");
      Require((cache_marks += block.contains("cache_control") ? 1 : 0) <= 4,
              "at most 4 blocks may have cache_control");
      Require(type != "text" || !CleanText(TextMember(block, "text")).empty(),
              "text blocks must be non-empty");
      if (type == "text" && role == "user") call.text += TextMember(block, "text") + "\n";
      if (type == "tool_result")
        AddResult(TextMember(block, "tool_use_id"), TextMember(block, "content"), unanswered, call);
      if (type != "tool_use") continue;
      Require(TextMember(content[0], "thinking") == kReasoning &&
                  TextMember(content[0], "signature") == kSignature,
              "thinking blocks must be passed back unchanged");
      Require(Member(block, "input").is_object(), "input must be an object");
      unanswered.insert(TextMember(block, "id"));
    }
    Require(role == "assistant" || unanswered.empty(),
            "each tool_use needs a tool_result in the next message");
  }
  Require(role == "user", "the last message must be the user's");
  return call;
}

std::vector<std::string> OpenAiEvents(const ModelAnswer& answer, int turn, bool with_usage) {
  std::vector<std::string> events = {": a comment\n\n"};
  const auto add = [&](const Json& delta, const Json& finish = nullptr) {
    events.push_back(Event(
        {{"choices", Json::array({{{"index", 0}, {"delta", delta}, {"finish_reason", finish}}})},
         {"usage", nullptr}}));
  };
  add({{"role", "assistant"}, {"content", answer.text}, {"refusal", nullptr}});
  if (!answer.calls.empty()) add({{"reasoning_content", kReasoning}});
  for (size_t i = 0; i < answer.calls.size(); ++i) {
    add({{"tool_calls",
          Json::array({{{"index", i},
                        {"id", absl::StrCat("call_", turn, "_", i)},
                        {"type", "function"},
                        {"function", {{"name", answer.calls[i].name}, {"arguments", ""}}}}})}});
    for (const std::string& half : Halves(answer.calls[i].arguments)) {
      add({{"tool_calls", Json::array({{{"index", i}, {"function", {{"arguments", half}}}}})}});
    }
  }
  if (StopsEarly(answer.flaw)) {
    if (!answer.calls.empty()) events.pop_back();
    if (answer.flaw == Flaw::kErrorEvent)
      events.push_back(Event({{"error", {{"message", "Overloaded"}}}}));
    return events;
  }
  add(Json::object(), answer.flaw == Flaw::kOutOfTokens ? "length"
                      : answer.flaw == Flaw::kRefusal   ? "content_filter"
                      : answer.calls.empty()            ? "stop"
                                                        : "tool_calls");
  const Json usage = {{"prompt_tokens", answer.prompt_tokens},
                      {"completion_tokens", 20},
                      {"prompt_tokens_details", {{"cached_tokens", 60}}}};
  if (with_usage && answer.prompt_tokens > 0)
    events.push_back(Event({{"choices", Json::array()}, {"usage", usage}}));
  events.emplace_back("data: [DONE]\n\n");
  return events;
}

std::vector<std::string> AnthropicEvents(const ModelAnswer& answer, int turn) {
  const Json usage = answer.prompt_tokens == 0 ? Json()
                                               : Json{{"input_tokens", answer.prompt_tokens - 90},
                                                      {"cache_creation_input_tokens", 30},
                                                      {"cache_read_input_tokens", 60},
                                                      {"output_tokens", 1}};
  std::vector<std::string> events = {NamedEvent({{"type", "message_start"},
                                                 {"message",
                                                  {{"id", absl::StrCat("msg_", turn)},
                                                   {"type", "message"},
                                                   {"role", "assistant"},
                                                   {"model", "scripted"},
                                                   {"content", Json::array()},
                                                   {"usage", usage}}}}),
                                     NamedEvent({{"type", "ping"}})};
  int index = 0;
  const auto add = [&](const Json& block, const std::vector<Json>& deltas) {
    events.push_back(
        NamedEvent({{"type", "content_block_start"}, {"index", index}, {"content_block", block}}));
    for (const Json& delta : deltas)
      events.push_back(
          NamedEvent({{"type", "content_block_delta"}, {"index", index}, {"delta", delta}}));
    events.push_back(NamedEvent({{"type", "content_block_stop"}, {"index", index++}}));
  };
  if (!answer.calls.empty()) {
    add({{"type", "thinking"}, {"thinking", ""}},
        {{{"type", "thinking_delta"}, {"thinking", kReasoning}},
         {{"type", "signature_delta"}, {"signature", kSignature}}});
  }
  add({{"type", "text"}, {"text", ""}}, {Json{{"type", "text_delta"}, {"text", answer.text}}});
  for (const ModelAnswer::Call& call : answer.calls) {
    std::vector<Json> deltas;
    for (const std::string& half : Halves(call.arguments))
      deltas.push_back({{"type", "input_json_delta"}, {"partial_json", half}});
    add({{"type", "tool_use"},
         {"id", absl::StrCat("toolu_", turn, "_", index)},
         {"name", call.name},
         {"input", Json::object()}},
        deltas);
  }
  if (StopsEarly(answer.flaw)) {
    events.resize(events.size() - 2);
    if (answer.flaw == Flaw::kErrorEvent)
      events.push_back(
          NamedEvent({{"type", "error"},
                      {"error", {{"type", "overloaded_error"}, {"message", "Overloaded"}}}}));
    return events;
  }
  const char* reason = answer.flaw == Flaw::kOutOfTokens ? "max_tokens"
                       : answer.flaw == Flaw::kRefusal   ? "refusal"
                       : answer.calls.empty()            ? "end_turn"
                                                         : "tool_use";
  events.push_back(NamedEvent({{"type", "message_delta"},
                               {"delta", {{"stop_reason", reason}}},
                               {"usage", {{"output_tokens", 20}}}}));
  events.push_back(NamedEvent({{"type", "message_stop"}}));
  return events;
}

}  // namespace snodo::test
