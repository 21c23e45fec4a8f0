// What a test sees of a call to the scripted model server, and what it can answer.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/base/json.h"
#include "tests/support/http_server.h"

namespace snodo::test {

struct ModelCall {
  enum class Role { kJudge, kCoder, kClassifier, kRewriter, kRecon, kOther };

  Role role = Role::kOther;
  std::string model;
  std::string system;
  // Everything that the user and the tools have said.
  std::string text;
  // The results of the last turn's tool calls.
  std::string last_results;
  // How many times the model has spoken.
  int turn = 0;
  std::vector<std::string> tools;
  // For a judge.
  std::string validator;
  std::string task_id;
  bool sees_change = false;
  ServedRequest request;
};

struct ModelAnswer {
  struct Call {
    std::string name;
    Json arguments;
  };
  enum class Flaw {
    kNone,
    // The stream stops halfway: cleanly, by closing the connection, or by going quiet.
    kEndsEarly,
    kDropsConnection,
    kFallsSilent,
    kErrorEvent,
    kOutOfTokens,
    kRefusal,
  };

  std::string text;
  std::vector<Call> calls;
  Flaw flaw = Flaw::kNone;
  // Other than 200: an error whose message is `text`.
  int status = 200;
  int retry_after_ms = 1;
  // With 20 out, and 60 of them from the cache. Zero: the server reports no counts.
  int prompt_tokens = 100;
};

using ModelScript = std::function<ModelAnswer(const ModelCall&)>;

// In the form that this judge was asked for.
ModelAnswer Verdict(const ModelCall& call, const std::string& severity,
                    const std::string& justification = "as scripted");
ModelAnswer UseTool(std::string name, Json arguments);
ModelAnswer WriteFileAnswer(const std::string& path, const std::string& content);
ModelAnswer ShellAnswer(const std::string& command);

// Judges pass, the classifier starts a wave, and the coder says that it is done.
ModelAnswer Agreeable(const ModelCall& call);
// The same, but the coder first gives these answers, one to a turn.
ModelScript CoderDoes(std::vector<ModelAnswer> turns);

}  // namespace snodo::test
