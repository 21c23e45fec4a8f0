// Holds a run to its limits, and warns as each is neared.
#pragma once

#include <absl/time/time.h>

#include <functional>
#include <string>

#include "cli/code/settings/settings.h"
#include "snodo/v1/worker_service.pb.h"

namespace snodo::code {

// A refusal is RESOURCE_EXHAUSTED, and `spent` then names the limit. Not thread-safe.
class Budget {
 public:
  Budget(const Limits& limits, std::function<void(const std::string&)> warn);

  // Starts the limits on time, turns and tool calls afresh.
  void StartPrompt();
  absl::Time deadline() const;

  // A limit on cost refuses a model with no known price.
  absl::Status AdmitModelCall(const v1::ModelEndpoint& endpoint);
  // A call that was not measured counts as the most that it could have used.
  void Charge(const v1::ModelCall& call);
  absl::Status AdmitToolCall();
  void CountTurn() { Add(turns_, 1); }

  // For the two limits that others enforce.
  absl::Status OutOfTurns() { return Stop(turns_); }
  absl::Status OutOfTime() { return Stop(seconds_); }

  int turns() const { return static_cast<int>(turns_.used); }
  // Such as `max_tokens`; empty if no limit has stopped this prompt.
  const std::string& spent() const { return spent_; }

 private:
  struct Gauge {
    // As in `[budget]`.
    std::string_view name;
    double limit = 0;
    double used = 0;
    int warned_percent = 0;
  };

  void Add(Gauge& gauge, double amount);
  absl::Status Check(const Gauge& gauge);
  absl::Status CheckTime();
  absl::Status Stop(const Gauge& gauge);

  const std::function<void(const std::string&)> warn_;
  Gauge tokens_;
  Gauge cost_;
  Gauge seconds_;
  Gauge turns_;
  Gauge tool_calls_;
  absl::Time start_;
  std::string spent_;
};

}  // namespace snodo::code
