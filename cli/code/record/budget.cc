#include "cli/code/record/budget.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>

#include "common/models/cost.h"

namespace snodo::code {
namespace {

std::string Amount(std::string_view name, double amount) {
  if (name == "cost") return Dollars(amount);
  return absl::StrFormat("%.0f %s", amount, absl::StrReplaceAll(name, {{"_", " "}}));
}

}  // namespace

Budget::Budget(const Limits& limits, std::function<void(const std::string&)> warn)
    : warn_(std::move(warn)),
      tokens_{"tokens", static_cast<double>(limits.tokens)},
      cost_{"cost", limits.cost},
      seconds_{"seconds", static_cast<double>(limits.seconds)},
      turns_{"turns", static_cast<double>(limits.turns)},
      tool_calls_{"tool_calls", static_cast<double>(limits.tool_calls)} {}

void Budget::StartPrompt() {
  for (Gauge* gauge : {&seconds_, &turns_, &tool_calls_}) *gauge = {gauge->name, gauge->limit};
  start_ = absl::Now();
  spent_.clear();
}

absl::Time Budget::deadline() const {
  return seconds_.limit > 0 ? start_ + absl::Seconds(seconds_.limit) : absl::InfiniteFuture();
}

// A step that passes several marks warns of the highest.
void Budget::Add(Gauge& gauge, double amount) {
  gauge.used += amount;
  for (const int percent : {90, 85, 70}) {
    if (gauge.limit <= 0 || gauge.used * 100 < gauge.limit * percent ||
        gauge.warned_percent >= percent)
      continue;
    gauge.warned_percent = percent;
    warn_(
        absl::StrCat(percent, "% of the budget of ", Amount(gauge.name, gauge.limit), " is used"));
  }
}

absl::Status Budget::Stop(const Gauge& gauge) {
  spent_ = absl::StrCat("max_", gauge.name);
  return absl::ResourceExhaustedError(absl::StrCat(
      "the budget of ", Amount(gauge.name, gauge.limit), " is spent. The work so far is kept; --",
      absl::StrReplaceAll(spent_, {{"_", "-"}}), " gives more"));
}

absl::Status Budget::Check(const Gauge& gauge) {
  return gauge.limit > 0 && gauge.used >= gauge.limit ? Stop(gauge) : absl::OkStatus();
}

absl::Status Budget::CheckTime() {
  Add(seconds_, absl::ToDoubleSeconds(absl::Now() - start_) - seconds_.used);
  return Check(seconds_);
}

absl::Status Budget::AdmitModelCall(const v1::ModelEndpoint& endpoint) {
  if (cost_.limit > 0 && endpoint.facts().prices().empty()) {
    return FailedPrecondition("there is a limit on cost, and the price of ", endpoint.name(),
                              " is not known; give it with `snodo config set model_info.",
                              endpoint.name(),
                              ".input_cost N` and `.output_cost`, or limit tokens instead");
  }
  ABSL_RETURN_IF_ERROR(Check(tokens_));
  ABSL_RETURN_IF_ERROR(Check(cost_));
  return CheckTime();
}

void Budget::Charge(const v1::ModelCall& call) {
  Add(tokens_,
      static_cast<double>(call.has_tokens() ? call.tokens().prompt() + call.tokens().completion()
                                            : call.most_tokens()));
  Add(cost_, call.has_cost() ? call.cost() : call.most_cost());
}

absl::Status Budget::AdmitToolCall() {
  ABSL_RETURN_IF_ERROR(CheckTime());
  ABSL_RETURN_IF_ERROR(Check(tool_calls_));
  Add(tool_calls_, 1);
  return absl::OkStatus();
}

}  // namespace snodo::code
