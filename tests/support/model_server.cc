#include "tests/support/model_server.h"

#include <absl/strings/match.h>
#include <gtest/gtest.h>
#include <re2/re2.h>

#include "tests/support/format_parts.h"

namespace snodo::test {
namespace {

using Role = ModelCall::Role;

enum class Format { kChat, kAnthropic, kResponses, kGemini };

ServedResponse Error(Format format, int status, const std::string& message,
                     int retry_after_ms = 1) {
  if (format != Format::kGemini) {
    return {.status = status,
            .headers = {{"retry-after-ms", absl::StrCat(retry_after_ms)}},
            .pieces = {DumpJson(
                {{"type", "error"}, {"error", {{"type", "error"}, {"message", message}}}})}};
  }
  const Json retry = {{"@type", "type.googleapis.com/google.rpc.RetryInfo"},
                      {"retryDelay", absl::StrCat(retry_after_ms / 1000.0, "s")}};
  return {.status = status,
          .pieces = {DumpJson(
              {{"error",
                {{"code", status}, {"message", message}, {"details", Json::array({retry})}}}})}};
}

// Three models, in pages of two where the format has pages.
ServedResponse ListModels(Format format, const ServedRequest& request) {
  const bool gemini = format == Format::kGemini;
  std::vector<std::string> ids =
      gemini ? std::vector<std::string>{"gemini-2.5-pro", "gemini-2.5-flash", "gemini-new"}
      : format == Format::kAnthropic
          ? std::vector<std::string>{"claude-opus-4-5", "claude-haiku-4-5", "claude-new"}
          : std::vector<std::string>{"gpt-4.1", "gpt-4.1-nano", "gpt-new"};
  const bool later = request.parameters.contains(gemini ? "pageToken" : "after_id");
  if (format != Format::kChat)
    ids.erase(later ? ids.begin() : ids.end() - 1, later ? ids.end() - 1 : ids.end());
  Json page = Json::object();
  for (const std::string& id : ids)
    page[gemini ? "models" : "data"].push_back(
        gemini ? Json{{"name", "models/" + id}, {"inputTokenLimit", 1000}} : Json{{"id", id}});
  if (gemini && !later) page["nextPageToken"] = "more";
  if (format == Format::kAnthropic) page.update({{"has_more", !later}, {"last_id", ids.back()}});
  return {.pieces = {DumpJson(page)}};
}

// Nothing if there is no such path. Sets `model` for the format that has it there.
std::optional<Format> FormatOf(const ServedRequest& request, std::string& model) {
  const std::string line = request.method + " " + request.path;
  if (line == "GET /v1/models")
    return request.headers.contains("anthropic-version") ? Format::kAnthropic : Format::kChat;
  if (line == "POST /v1/chat/completions") return Format::kChat;
  if (line == "POST /v1/messages") return Format::kAnthropic;
  if (line == "POST /v1/responses") return Format::kResponses;
  if (line == "GET /v1beta/models" ||
      (request.target.ends_with("?alt=sse") &&
       RE2::FullMatch(line, "POST /v1beta/models/([^/:]+):streamGenerateContent", &model)))
    return Format::kGemini;
  return std::nullopt;
}

std::vector<std::string> Events(Format format, const ModelAnswer& answer, int turn,
                                const Json& body) {
  if (format == Format::kAnthropic) return AnthropicEvents(answer, turn);
  if (format == Format::kResponses) return ResponsesEvents(answer, turn);
  if (format == Format::kGemini) return GeminiEvents(answer);
  return OpenAiEvents(answer, turn,
                      Member(Member(body, "stream_options"), "include_usage") == true);
}

// Each turn that called a tool comes back with its reasoning.
ModelCall ReadLoosely(const ServedRequest& request) {
  const bool returned =
      absl::StrContains(request.body, kSignature) || absl::StrContains(request.body, kReasoning);
  return {.text = request.body, .turn = returned ? 1 : 0};
}

void Recognise(ModelCall& call) {
  static const RE2 kValidator("You are the validator `([^`]+)`");
  static const RE2 kTaskId("Task id: (\\S+)");
  if (RE2::PartialMatch(call.system, kValidator, &call.validator)) call.role = Role::kJudge;
  if (call.system.starts_with("You are a software engineer")) call.role = Role::kCoder;
  if (call.system.starts_with("You file a software task")) call.role = Role::kClassifier;
  if (call.system.starts_with("You reword a task")) call.role = Role::kRewriter;
  if (call.system.starts_with("You answer a question")) call.role = Role::kRecon;
  RE2::PartialMatch(call.text, kTaskId, &call.task_id);
  call.sees_change = absl::StrContains(call.system, "# Phase: after execution");
}

}  // namespace

ModelServer::ModelServer(ModelScript script)
    : script_(std::move(script)),
      http_([this](const ServedRequest& request) { return Serve(request); }) {}

void ModelServer::Script(ModelScript script) {
  const absl::MutexLock lock(mutex_);
  script_ = std::move(script);
}

std::vector<ModelCall> ModelServer::calls() const {
  const absl::MutexLock lock(mutex_);
  return calls_;
}

std::vector<ModelCall> ModelServer::calls(Role role) const {
  std::vector<ModelCall> chosen = calls();
  std::erase_if(chosen, [&](const ModelCall& call) { return call.role != role; });
  return chosen;
}

std::vector<ModelCall> ModelServer::calls_to(const std::string& validator) const {
  std::vector<ModelCall> chosen = calls();
  std::erase_if(chosen, [&](const ModelCall& call) { return call.validator != validator; });
  return chosen;
}

ServedResponse ModelServer::Serve(const ServedRequest& request) {
  std::map<std::string, std::string> headers = request.headers;
  std::string model;
  const std::optional<Format> known = FormatOf(request, model);
  if (!known) return Error(Format::kChat, 404, "no such path");
  const Format format = *known;
  const bool anthropic = format == Format::kAnthropic;
  const bool bearer = !anthropic && format != Format::kGemini;
  const std::string key = headers[bearer      ? "authorization"
                                  : anthropic ? "x-api-key"
                                              : "x-goog-api-key"];
  if (key != absl::StrCat(bearer ? "Bearer " : "", kProviderKey))
    return Error(format, 401, "Incorrect API key provided: " + key);
  if (request.method == "GET") {
    ++listings_;
    return ListModels(format, request);
  }

  const Json body = ParseJson(request.body).value_or(Json());
  ModelCall call;
  try {
    if (headers["content-type"] != "application/json")
      throw std::invalid_argument("the body must be application/json");
    if (anthropic && headers["anthropic-version"].empty())
      throw std::invalid_argument("anthropic-version is required");
    call = other_clients_ && !headers["user-agent"].starts_with("snodo/") ? ReadLoosely(request)
           : anthropic                    ? ReadAnthropicRequest(body)
           : format == Format::kResponses ? ReadResponsesRequest(body)
           : format == Format::kGemini    ? ReadGeminiRequest(model, body)
                                          : ReadOpenAiRequest(body);
  } catch (const std::invalid_argument& refusal) {
    ADD_FAILURE() << "the provider would refuse this request: " << refusal.what();
    return Error(format, 400, refusal.what());
  }
  call.request = request;
  Recognise(call);
  ModelScript script;
  {
    const absl::MutexLock lock(mutex_);
    calls_.push_back(call);
    script = script_;
  }
  const ModelAnswer answer = script(call);
  if (answer.status != 200) return Error(format, answer.status, answer.text, answer.retry_after_ms);
  using Ending = ServedResponse::Ending;
  return {.content_type = "text/event-stream",
          .pieces = Events(format, answer, call.turn, body),
          .ending = answer.flaw == ModelAnswer::Flaw::kDropsConnection ? Ending::kDropConnection
                    : answer.flaw == ModelAnswer::Flaw::kFallsSilent   ? Ending::kFallSilent
                                                                       : Ending::kWhole};
}

}  // namespace snodo::test
