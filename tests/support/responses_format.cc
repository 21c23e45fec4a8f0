#include "tests/support/format_parts.h"

namespace snodo::test {

using Flaw = ModelAnswer::Flaw;

ModelCall ReadResponsesRequest(const Json& body) {
  RequireOnly(body, {"model", "input", "instructions", "stream", "store", "include",
                     "max_output_tokens", "reasoning", "temperature", "tools"});
  Require(Member(body, "stream") == true, "this server only streams");
  Require(!TextMember(body, "model").empty() && Member(body, "input").is_array(),
          "model and input are required");
  Require(IntMember(body, "max_output_tokens", 16) >= 16, "max_output_tokens must be at least 16");
  Require(Member(body, "store") == false, "this server stores nothing");
  ModelCall call{.model = TextMember(body, "model"), .system = TextMember(body, "instructions")};
  for (const Json& tool : Member(body, "tools")) {
    Require(TextMember(tool, "type") == "function" && !tool.contains("function"),
            "tools are flat functions");
    Require(Member(tool, "strict") == false, "a strict schema must require every property");
    AddTool(Member(tool, "name"), Member(tool, "parameters"), call);
  }
  std::set<std::string> unanswered;
  bool speaking = false;
  bool reasoned = false;
  for (const Json& item : body["input"]) {
    const std::string type = TextMember(item, "type");
    const bool own =
        type == "reasoning" || type == "function_call" || TextMember(item, "role") == "assistant";
    if (own && !speaking) {
      Require(unanswered.empty(), "no tool output found for a function call");
      ++call.turn;
      call.last_results.clear();
      reasoned = false;
    }
    speaking = own;
    if (type == "reasoning") {
      Require(TextMember(item, "encrypted_content") == kSignature,
              "the reasoning item was not found; items are not stored");
      reasoned = true;
    } else if (type == "function_call") {
      Require(reasoned, "a function call was provided without its reasoning item");
      Require(Member(item, "arguments").is_string(), "arguments must be a string");
      unanswered.insert(TextMember(item, "call_id"));
    } else if (type == "function_call_output") {
      AddResult(TextMember(item, "call_id"), TextMember(item, "output"), unanswered, call);
    } else if (!own) {
      Require(TextMember(item, "role") == "user" && Member(item, "content").is_string(),
              "unknown kind of input item");
      call.text += TextMember(item, "content") + "\n";
    }
  }
  Require(unanswered.empty(), "no tool output found for a function call");
  return call;
}

std::vector<std::string> ResponsesEvents(const ModelAnswer& answer, int turn) {
  Json response = {{"id", absl::StrCat("resp_", turn)},
                   {"object", "response"},
                   {"created_at", 1},
                   {"model", "scripted"},
                   {"status", "in_progress"},
                   {"error", nullptr},
                   {"output", Json::array()}};
  std::vector<std::string> events = {
      NamedEvent({{"type", "response.created"}, {"response", response}})};
  // An item is announced with `field` still empty.
  const auto add = [&](Json item, const char* field, const std::string& delta_type,
                       const std::vector<std::string>& deltas) {
    const size_t index = response["output"].size();
    item["id"] = absl::StrCat("item_", turn, "_", index);
    Json announced = item;
    announced[field].clear();
    events.push_back(NamedEvent(
        {{"type", "response.output_item.added"}, {"output_index", index}, {"item", announced}}));
    for (const std::string& delta : deltas)
      events.push_back(NamedEvent({{"type", delta_type},
                                   {"item_id", item["id"]},
                                   {"output_index", index},
                                   {"delta", delta}}));
    events.push_back(NamedEvent(
        {{"type", "response.output_item.done"}, {"output_index", index}, {"item", item}}));
    response["output"].push_back(item);
  };
  if (!answer.calls.empty())
    add({{"type", "reasoning"}, {"summary", Json::array()}, {"encrypted_content", kSignature}},
        "encrypted_content", "", {});
  if (!answer.text.empty()) {
    const Json part = {
        {"type", "output_text"}, {"text", answer.text}, {"annotations", Json::array()}};
    add({{"type", "message"}, {"role", "assistant"}, {"content", Json::array({part})}}, "content",
        "response.output_text.delta", {answer.text});
  }
  for (const ModelAnswer::Call& call : answer.calls) {
    // A custom tool takes plain text.
    if (call.arguments.is_string()) {
      add({{"type", "custom_tool_call"},
           {"call_id", absl::StrCat("call_", turn, "_", events.size())},
           {"name", call.name},
           {"input", call.arguments}},
          "input", "", {});
      continue;
    }
    add({{"type", "function_call"},
         {"call_id", absl::StrCat("call_", turn, "_", events.size())},
         {"name", call.name},
         {"arguments", DumpJson(call.arguments)},
         {"status", "completed"}},
        "arguments", "response.function_call_arguments.delta", Halves(call.arguments));
  }
  if (StopsEarly(answer.flaw)) {
    if (!answer.calls.empty()) events.resize(events.size() - 2);
    response.update(
        {{"status", "failed"}, {"error", {{"code", "server_error"}, {"message", "Overloaded"}}}});
    if (answer.flaw == Flaw::kErrorEvent)
      events.push_back(NamedEvent({{"type", "response.failed"}, {"response", response}}));
    return events;
  }
  response["status"] = answer.flaw == Flaw::kNone ? "completed" : "incomplete";
  if (answer.flaw != Flaw::kNone)
    response["incomplete_details"] = {
        {"reason", answer.flaw == Flaw::kRefusal ? "content_filter" : "max_output_tokens"}};
  if (answer.prompt_tokens > 0) {
    response["usage"] = {{"input_tokens", answer.prompt_tokens},
                         {"input_tokens_details", {{"cached_tokens", 60}}},
                         {"output_tokens", 20},
                         {"output_tokens_details", {{"reasoning_tokens", 5}}},
                         {"total_tokens", answer.prompt_tokens + 20}};
  }
  events.push_back(
      NamedEvent({{"type", "response." + TextMember(response, "status")}, {"response", response}}));
  return events;
}

}  // namespace snodo::test
