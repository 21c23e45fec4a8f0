#include "worker/llm/conversation.h"

namespace snodo {

Json ReplyToJson(const Reply& reply) {
  const auto call_json = [](const ToolCall& call) {
    return Json{{"id", call.id}, {"name", call.name}, {"arguments", call.arguments}};
  };
  return {{"stop", reply.stop},
          {"text", reply.text},
          {"calls", JsonArray(reply.calls, call_json)},
          {"original", reply.original},
          {"prompt_tokens", reply.prompt_tokens},
          {"completion_tokens", reply.completion_tokens}};
}

Reply ReplyFromJson(const Json& json) {
  Reply reply{.stop = static_cast<Reply::Stop>(IntMember(json, "stop")),
              .text = TextMember(json, "text"),
              .original = Member(json, "original"),
              .prompt_tokens = IntMember(json, "prompt_tokens"),
              .completion_tokens = IntMember(json, "completion_tokens")};
  for (const Json& call : Member(json, "calls")) {
    reply.calls.push_back(
        {TextMember(call, "id"), TextMember(call, "name"), TextMember(call, "arguments")});
  }
  return reply;
}

}  // namespace snodo
