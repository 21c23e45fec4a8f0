// Accounts for a step's model calls, and holds them to its budget.
//
//   ABSL_ASSIGN_OR_RETURN(Meter::Call call, context.meter.Begin("coder", endpoint, prompt,
//   output));
//   ... make the call ...
//   call.Measure(tokens);
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <functional>
#include <string>

#include "common/base/status.h"
#include "snodo/v1/worker_service.pb.h"

namespace snodo {

using ModelCalls = google::protobuf::RepeatedPtrField<v1::ModelCall>;

// Thread-safe. Under a budget each call is reserved and settled with the controller at once.
// Otherwise calls wait here, and go with the step's next report.
class Meter {
 public:
  struct Controller {
    // The refusal, or empty.
    std::function<absl::StatusOr<std::string>(const v1::ModelCall&)> reserve;
    std::function<absl::Status(const ModelCalls&)> settle;
  };

  // Settled on destruction. Unless it is told more, the call counts as the most that it could use.
  class Call {
   public:
    Call(Call&& other) noexcept;
    ~Call();

    // Counts with no prompt in them are taken for none, since no call is free of one.
    void Measure(const v1::TokenCounts& tokens);
    // The provider turned it away.
    void SetUnserved() { record_.set_unserved(true); }

   private:
    friend class Meter;
    Call(Meter& meter, v1::ModelCall record, v1::ModelFacts facts);

    Meter* meter_;
    v1::ModelCall record_;
    v1::ModelFacts facts_;
    absl::Time start_;
  };

  // Before any call.
  void Attach(const v1::Step& step, Controller controller);

  // A refusal is RESOURCE_EXHAUSTED, marked as a fault of the budget.
  absl::StatusOr<Call> Begin(const std::string& role, const v1::ModelEndpoint& endpoint,
                             int64_t prompt_tokens, int64_t most_output_tokens);
  // For work that a subscription pays for. Its size is not known beforehand, nor its cost ever, so
  // it is refused only by a budget that is spent.
  absl::StatusOr<Call> BeginOnSubscription(const std::string& role, const std::string& model);

  // Gives `send` the calls that are waiting, which go on waiting if it fails.
  absl::Status Send(absl::FunctionRef<absl::Status(const ModelCalls&)> send);
  // Sends them by themselves.
  absl::Status Flush();

 private:
  absl::StatusOr<Call> Reserve(v1::ModelCall record, const v1::ModelFacts& facts);

  // What all the step's calls have in common.
  v1::ModelCall blank_;
  bool budgeted_ = false;
  Controller controller_;
  absl::Mutex mutex_;
  ModelCalls waiting_;
};

}  // namespace snodo
