// Calls a model: streaming, with retries, within the step's budget, and through its journal so that
// no finished call is paid for twice.
#pragma once

#include <absl/time/time.h>

#include <string>

#include "worker/context/step_context.h"
#include "worker/llm/conversation.h"

namespace snodo {

struct Failure;
struct HttpRequest;
struct WireCall;
struct WireRequest;

class Model {
 public:
  // Calls `settings.endpoints(endpoint)`, and counts usage under `role`. Arguments must outlive it.
  Model(const v1::ModelSettings& settings, int endpoint, std::string role, StepContext& context)
      : settings_(settings),
        endpoint_(settings.endpoints(endpoint)),
        role_(std::move(role)),
        context_(context) {}

  // UNAVAILABLE if the provider gave no whole reply; OUT_OF_RANGE if the conversation does not fit
  // the model's context; RESOURCE_EXHAUSTED if a budget has no room; DEADLINE_EXCEEDED at
  // `deadline`. No message holds the key.
  absl::StatusOr<Reply> Complete(const Conversation& conversation,
                                 absl::Time deadline = absl::InfiniteFuture());

  // A vector for each text. It fails as `Complete` does, and is not journalled.
  absl::StatusOr<Embeddings> Embed(const std::vector<std::string>& texts, absl::Time deadline);

  // Gets the text of replies as it arrives, that of a try which then fails included.
  void set_listener(TextListener listener) { listener_ = std::move(listener); }

  // Whether the last reply came from an earlier lease.
  bool replayed() const { return replayed_; }

  // The longest that one call may spend waiting between its tries.
  void set_patience(absl::Duration patience) { patience_ = patience; }
  // A rate limit uses up no tries. This is how long it may go on with nobody served.
  void set_rate_patience(absl::Duration patience) { rate_patience_ = patience; }

 private:
  absl::StatusOr<Reply> CallIfItFits(const Conversation& conversation, absl::Time deadline);
  absl::Status WithRetries(absl::Time deadline, absl::FunctionRef<absl::Status(Failure&)> attempt);
  HttpRequest Address(const WireRequest& written, absl::Time deadline) const;
  absl::StatusOr<Reply> Call(const WireCall& call, absl::Time deadline, Failure& failure);
  absl::Status TooLong(std::string_view evidence) const;

  const v1::ModelSettings& settings_;
  const v1::ModelEndpoint& endpoint_;
  const std::string role_;
  StepContext& context_;
  absl::Duration patience_ = absl::Minutes(5);
  absl::Duration rate_patience_ = absl::Minutes(15);
  TextListener listener_;
  bool replayed_ = false;
};

// Whether another model may answer where this error stopped one.
inline bool AnotherModelMayHelp(const absl::Status& error) {
  return absl::IsUnavailable(error) || absl::IsOutOfRange(error);
}

}  // namespace snodo
