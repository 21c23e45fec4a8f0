// Calls a model: streaming, with retries, and through the step's journal so that no finished call
// is paid for twice.
#pragma once

#include <absl/time/time.h>

#include <string>

#include "worker/context/step_context.h"
#include "worker/llm/conversation.h"

namespace snodo {

class Model {
 public:
  // Calls `settings.endpoints(endpoint)`, and counts usage under `role`. Arguments must outlive it.
  Model(const v1::ModelSettings& settings, int endpoint, std::string role, StepContext& context)
      : settings_(settings),
        endpoint_(settings.endpoints(endpoint)),
        role_(std::move(role)),
        context_(context) {}

  // UNAVAILABLE if the provider gave no whole reply; DEADLINE_EXCEEDED at `deadline`. No message
  // holds the key.
  absl::StatusOr<Reply> Complete(const Conversation& conversation,
                                 absl::Time deadline = absl::InfiniteFuture());

  // The longest that one call may spend waiting between its tries.
  void set_patience(absl::Duration patience) { patience_ = patience; }

 private:
  struct Failure {
    bool transient = true;
    std::optional<absl::Duration> retry_after;
  };

  absl::StatusOr<Reply> CallWithRetries(const Conversation& conversation, absl::Time deadline);
  absl::StatusOr<Reply> Call(const Conversation& conversation, absl::Time deadline,
                             Failure& failure);
  std::string Key() const;

  const v1::ModelSettings& settings_;
  const v1::ModelEndpoint& endpoint_;
  const std::string role_;
  StepContext& context_;
  absl::Duration patience_ = absl::Minutes(5);
};

}  // namespace snodo
