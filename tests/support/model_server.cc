#include "tests/support/model_server.h"

#include <absl/strings/match.h>
#include <gtest/gtest.h>
#include <re2/re2.h>

#include "tests/support/model_formats.h"

namespace snodo::test {
namespace {

using Role = ModelCall::Role;

ServedResponse Error(int status, const std::string& message) {
  return {.status = status,
          .headers = {{"retry-after-ms", "1"}},
          .pieces = {
              DumpJson({{"type", "error"}, {"error", {{"type", "error"}, {"message", message}}}})}};
}

void Recognise(ModelCall& call) {
  static const RE2 kValidator("You are the validator `([^`]+)`");
  static const RE2 kTaskId("Task id: (\\S+)");
  if (RE2::PartialMatch(call.system, kValidator, &call.validator)) call.role = Role::kJudge;
  if (call.system.starts_with("You are a software engineer")) call.role = Role::kCoder;
  if (call.system.starts_with("You file a software task")) call.role = Role::kClassifier;
  if (call.system.starts_with("You reword a task")) call.role = Role::kRewriter;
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
  const bool anthropic = request.path == "/v1/messages";
  if (request.method != "POST" || (!anthropic && request.path != "/v1/chat/completions"))
    return Error(404, "no such path");
  const std::string key = headers[anthropic ? "x-api-key" : "authorization"];
  if (key != absl::StrCat(anthropic ? "" : "Bearer ", kProviderKey))
    return Error(401, "Incorrect API key provided: " + key);

  const Json body = ParseJson(request.body).value_or(Json());
  ModelCall call;
  try {
    if (headers["content-type"] != "application/json")
      throw std::invalid_argument("the body must be application/json");
    if (anthropic && headers["anthropic-version"].empty())
      throw std::invalid_argument("anthropic-version is required");
    call = anthropic ? ReadAnthropicRequest(body) : ReadOpenAiRequest(body);
  } catch (const std::invalid_argument& refusal) {
    ADD_FAILURE() << "the provider would refuse this request: " << refusal.what();
    return Error(400, refusal.what());
  }
  Recognise(call);
  ModelScript script;
  {
    const absl::MutexLock lock(mutex_);
    calls_.push_back(call);
    script = script_;
  }
  const ModelAnswer answer = script(call);
  if (answer.status != 200) return Error(answer.status, answer.text);
  using Ending = ServedResponse::Ending;
  return {.content_type = "text/event-stream",
          .pieces = anthropic ? AnthropicEvents(answer, call.turn)
                              : OpenAiEvents(answer, call.turn,
                                             Member(Member(body, "stream_options"),
                                                    "include_usage") == true),
          .ending = answer.flaw == ModelAnswer::Flaw::kDropsConnection ? Ending::kDropConnection
                    : answer.flaw == ModelAnswer::Flaw::kFallsSilent   ? Ending::kFallSilent
                                                                       : Ending::kWhole};
}

}  // namespace snodo::test
