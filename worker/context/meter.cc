#include "worker/context/meter.h"

#include <absl/time/clock.h>

#include "common/base/digest.h"
#include "common/models/cost.h"
#include "worker/context/step_context.h"

namespace snodo {

Meter::Call::Call(Meter& meter, v1::ModelCall record, v1::ModelFacts facts)
    : meter_(&meter), record_(std::move(record)), facts_(std::move(facts)), start_(absl::Now()) {}

Meter::Call::Call(Call&& other) noexcept
    : meter_(std::exchange(other.meter_, nullptr)),
      record_(std::move(other.record_)),
      facts_(std::move(other.facts_)),
      start_(other.start_) {}

Meter::Call::~Call() {
  if (meter_ == nullptr || (record_.unserved() && !meter_->budgeted_)) return;
  record_.set_seconds(absl::ToDoubleSeconds(absl::Now() - start_));
  {
    const absl::MutexLock lock(meter_->mutex_);
    meter_->waiting_.Add(std::move(record_));
  }
  // Other calls may be waiting for what this one did not use.
  if (meter_->budgeted_) meter_->Flush().IgnoreError();
}

void Meter::Call::Measure(const v1::TokenCounts& tokens) {
  if (tokens.prompt() <= 0) return;
  *record_.mutable_tokens() = tokens;
  if (const std::optional<double> cost = CostOf(facts_, tokens)) record_.set_cost(*cost);
}

void Meter::Attach(const v1::Step& step, Controller controller) {
  blank_.set_project_id(step.project_id());
  blank_.set_task_id(step.task_id());
  *blank_.mutable_account() = step.account();
  blank_.mutable_account()->clear_budget();
  budgeted_ = step.account().has_budget();
  controller_ = std::move(controller);
}

absl::StatusOr<Meter::Call> Meter::Begin(const std::string& role, const v1::ModelEndpoint& endpoint,
                                         int64_t prompt_tokens, int64_t most_output_tokens) {
  v1::ModelCall record = blank_;
  record.set_role(role);
  record.set_model(endpoint.name());
  record.set_most_tokens(prompt_tokens + most_output_tokens);
  if (const std::optional<double> cost =
          MostCostOf(endpoint.facts(), prompt_tokens, most_output_tokens))
    record.set_most_cost(*cost);
  return Reserve(std::move(record), endpoint.facts());
}

absl::StatusOr<Meter::Call> Meter::BeginOnSubscription(const std::string& role,
                                                       const std::string& model) {
  v1::ModelCall record = blank_;
  record.set_role(role);
  record.set_model(model);
  record.set_most_cost(0);
  return Reserve(std::move(record), {});
}

absl::StatusOr<Meter::Call> Meter::Reserve(v1::ModelCall record, const v1::ModelFacts& facts) {
  record.set_id(RandomHex(24));
  if (budgeted_) {
    ABSL_ASSIGN_OR_RETURN(const std::string refusal, controller_.reserve(record));
    if (!refusal.empty())
      return AsFault(v1::FAULT_KIND_BUDGET, absl::ResourceExhaustedError(refusal));
  }
  return Call(*this, std::move(record), facts);
}

absl::Status Meter::Send(absl::FunctionRef<absl::Status(const ModelCalls&)> send) {
  ModelCalls calls;
  {
    const absl::MutexLock lock(mutex_);
    calls.Swap(&waiting_);
  }
  absl::Status status = send(calls);
  const absl::MutexLock lock(mutex_);
  if (!status.ok()) waiting_.MergeFrom(calls);
  return status;
}

absl::Status Meter::Flush() {
  return Send([&](const ModelCalls& calls) {
    return calls.empty() ? absl::OkStatus() : controller_.settle(calls);
  });
}

}  // namespace snodo
