#include "cli/code/session/caller.h"

#include <absl/strings/ascii.h>
#include <absl/time/clock.h>

#include "worker/llm/model.h"

namespace snodo::code {
namespace {

Json TextPart(const std::string& text) { return {{"type", "text"}, {"content", text}}; }

// In the form that the GenAI conventions give.
Json MessageJson(const Message& message) {
  if (const auto* text = std::get_if<std::string>(&message))
    return {{"role", "user"}, {"parts", Json::array({TextPart(*text)})}};
  if (const auto* reply = std::get_if<Reply>(&message)) {
    Json parts = Json::array({TextPart(reply->text)});
    for (const ToolCall& call : reply->calls)
      parts.push_back({{"type", "tool_call"},
                       {"id", call.id},
                       {"name", call.name},
                       {"arguments", call.arguments}});
    return {{"role", "assistant"}, {"parts", parts}};
  }
  return {
      {"role", "tool"},
      {"parts", JsonArray(std::get<std::vector<ToolResult>>(message), [](const ToolResult& result) {
         return Json{
             {"type", "tool_call_response"}, {"id", result.call_id}, {"response", result.text}};
       })}};
}

std::string ConventionalName(const std::string& provider) {
  if (provider == "google") return "gcp.gemini";
  if (provider == "mistral") return "mistral_ai";
  return provider == "xai" ? "x_ai" : provider;
}

const char* FinishReason(const Reply& reply) {
  if (reply.stop == Reply::Stop::kCutOff) return "length";
  if (reply.stop == Reply::Stop::kRefused) return "content_filter";
  return reply.calls.empty() ? "stop" : "tool_call";
}

}  // namespace

std::string ErrorWord(const absl::Status& status) {
  return status.ok() ? "" : absl::AsciiStrToLower(absl::StatusCodeToString(status.code()));
}

Caller::Caller(Session& session, const Cancellation& cancellation)
    : session_(session),
      context_{.task_id = session.id(),
               .cancellation = cancellation,
               .say = [&session](const std::string& line) { session.view.ShowWarning(line); }},
      trace_(EffectiveTrace(session.setup.settings.trace)),
      start_(absl::Now()) {
  session.budget.StartPrompt();
  // Under a budget the meter reports each call as it ends. Ours is checked in `Admit`.
  v1::Step step;
  step.mutable_account()->mutable_budget();
  context_.meter.Attach(step, {.reserve = [](const v1::ModelCall&) { return std::string(); },
                               .settle =
                                   [this](const ModelCalls& calls) {
                                     for (const v1::ModelCall& call : calls)
                                       session_.Charge(settled_ = call);
                                     return absl::OkStatus();
                                   }});
}

absl::StatusOr<const v1::ModelSettings*> Caller::Admit(const std::string& model) {
  if (cancellation().cancelled()) return absl::CancelledError();
  ABSL_ASSIGN_OR_RETURN(const v1::ModelSettings* settings, session_.Resolve(model));
  ABSL_RETURN_IF_ERROR(session_.budget.AdmitModelCall(settings->endpoints(0)));
  context_.credentials = session_.credentials();
  // The conversation's own log does a journal's work.
  context_.journal = {};
  settled_.Clear();
  return settings;
}

Span Caller::Describe(const char* operation, const v1::ModelEndpoint& endpoint, absl::Time start,
                      const absl::Status& outcome) const {
  const Json call = CallToJson(settled_);
  return {.operation = operation,
          .subject = endpoint.model_id(),
          .start = start,
          .end = absl::Now(),
          .attributes = {{"gen_ai.provider.name", ConventionalName(endpoint.provider())},
                         {"gen_ai.request.model", endpoint.model_id()},
                         {"gen_ai.conversation.id", session_.id()},
                         {"gen_ai.usage.input_tokens", call["input_tokens"]},
                         {"gen_ai.usage.output_tokens", call["output_tokens"]},
                         {"gen_ai.usage.cache_read.input_tokens", call["cache_read_tokens"]},
                         {"gen_ai.usage.cache_write.input_tokens", call["cache_write_tokens"]},
                         {"snodo.cost_usd", call["cost"]}},
          .error = ErrorWord(outcome)};
}

absl::StatusOr<Reply> Caller::Complete(const std::string& model, const std::string& role,
                                       const Conversation& conversation) {
  ABSL_ASSIGN_OR_RETURN(const v1::ModelSettings* settings, Admit(model));
  Model client(*settings, 0, role, context_);
  if (role == "main") {
    session_.budget.CountTurn();
    client.set_listener([&](std::string_view piece) { session_.view.ShowText(piece); });
  }
  const absl::Time start = absl::Now();
  absl::StatusOr<Reply> reply = client.Complete(conversation, session_.budget.deadline());
  Span span = Describe("chat", settings->endpoints(0), start, reply.status());
  if (reply.ok())
    span.attributes["gen_ai.response.finish_reasons"] = Json::array({FinishReason(*reply)});
  if (trace_.includes_body()) {
    span.body = {
        {"gen_ai.system_instructions", DumpJson(Json::array({TextPart(conversation.system)}))},
        {"gen_ai.input.messages", DumpJson(JsonArray(conversation.messages, MessageJson))}};
    if (reply.ok())
      span.body["gen_ai.output.messages"] = DumpJson(Json::array({MessageJson(*reply)}));
  }
  trace_.Add(span);
  return reply;
}

const std::string& Caller::aside_model() const {
  return session_.setup.models.weak.empty() ? session_.model() : session_.setup.models.weak;
}

absl::StatusOr<std::string> Caller::AskAside(const std::string& role, std::string instructions,
                                             std::string text) {
  ABSL_ASSIGN_OR_RETURN(
      Reply reply, Complete(aside_model(), role,
                            {.system = std::move(instructions), .messages = {std::move(text)}}));
  if (reply.stop != Reply::Stop::kFinished || reply.text.empty())
    return absl::UnavailableError(absl::StrCat(aside_model(), " gave no whole ", role));
  return std::move(reply.text);
}

absl::StatusOr<Embeddings> Caller::Embed(const std::vector<std::string>& texts) {
  ABSL_ASSIGN_OR_RETURN(const v1::ModelSettings* settings, Admit(session_.setup.models.embed));
  const absl::Time start = absl::Now();
  absl::StatusOr<Embeddings> vectors =
      Model(*settings, 0, "embedding", context_).Embed(texts, session_.budget.deadline());
  trace_.Add(Describe("embeddings", settings->endpoints(0), start, vectors.status()));
  return vectors;
}

void Caller::Finish(std::string error) {
  const absl::Status exported =
      trace_.Finish({.operation = "invoke_agent",
                     .subject = "snodo-code",
                     .start = start_,
                     .end = absl::Now(),
                     .attributes = {{"gen_ai.agent.name", "snodo-code"},
                                    {"gen_ai.conversation.id", session_.id()},
                                    {"snodo.mode", NameOf(session_.permissions.mode())},
                                    {"snodo.turns", session_.budget.turns()}},
                     .error = std::move(error)});
  if (!exported.ok()) session_.view.ShowWarning(exported.message());
}

}  // namespace snodo::code
