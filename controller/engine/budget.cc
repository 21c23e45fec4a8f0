#include "controller/engine/budget.h"

#include "common/models/cost.h"
#include "common/task/task.h"
#include "controller/engine/delivery.h"
#include "controller/engine/rounds.h"

namespace snodo {
namespace {

// Sums of prices are not exact.
constexpr double kSlack = 1e-9;

struct Limit {
  std::string key;
  double amount;
  double ended;
  double under_way;
  double wanted;
  std::string (*show)(double);
};

std::string Tokens(double count) { return absl::StrCat(static_cast<int64_t>(count), " tokens"); }

}  // namespace

Admission WeighCall(const v1::Budget& budget, const Spending& spending, const v1::ModelCall& call) {
  std::vector<Limit> limits;
  const auto add = [&](const std::string& key, const auto& allowed, const Spent& spent) {
    limits.push_back({key + "tokens", static_cast<double>(allowed.tokens()),
                      static_cast<double>(spent.ended.tokens()),
                      static_cast<double>(spent.under_way.tokens()),
                      static_cast<double>(call.most_tokens()), Tokens});
    limits.push_back({key + "cost", allowed.cost(), spent.ended.cost(), spent.under_way.cost(),
                      call.most_cost(), Dollars});
  };
  add("execution.budget.", budget, spending.task);
  add("execution.budget.per_day.", budget.per_day(), spending.day);
  add("execution.budget.per_month.", budget.per_month(), spending.month);

  Admission admission;
  for (const Limit& limit : limits) {
    if (limit.amount == 0) continue;
    if (limit.show == Dollars && !call.has_most_cost()) {
      return {.refusal = absl::StrCat("`", limit.key, "` cannot be kept, since ", call.model(),
                                      " has no known price; set `model_info.", call.model(),
                                      ".input_cost` and `.output_cost`")};
    }
    const double left = limit.amount - limit.ended;
    if (left < kSlack || limit.wanted > left + kSlack) {
      return {.refusal = absl::StrCat("`", limit.key, "` is ", limit.show(limit.amount), ", with ",
                                      limit.show(std::max(left, 0.0)), " left",
                                      limit.wanted > 0
                                          ? absl::StrCat(", and the next call to ", call.model(),
                                                         " could use ", limit.show(limit.wanted))
                                          : "")};
    }
    admission.must_wait |= limit.wanted > left - limit.under_way + kSlack;
  }
  return admission;
}

void ChargeTo(const v1::Budget& budget, v1::Account& account) {
  if (budget.tokens() > 0 || budget.cost() > 0 || budget.has_per_day() || budget.has_per_month())
    *account.mutable_budget() = budget;
}

std::optional<absl::Time> EndOfTime(const v1::Task& task) {
  absl::Duration left = absl::Seconds(task.rules().execution().budget().seconds());
  if (left == absl::ZeroDuration() || task.open_steps().empty() || IsAtRest(task) ||
      task.stage() == v1::STAGE_RETEST || task.state() == v1::TASK_STATE_QUEUED ||
      task.state() == v1::TASK_STATE_DELIVERING)
    return std::nullopt;
  for (const v1::Job& job : task.jobs()) {
    if (job.has_end_time()) left -= FromProto(job.end_time()) - FromProto(job.start_time());
  }
  return FromProto(task.jobs().rbegin()->start_time()) + left;
}

absl::Status Handle(Draft& draft, const input::Tick&) {
  if (draft.context().now < EndOfTime(draft.task()).value_or(absl::InfiniteFuture()))
    return LapseOffer(draft);
  v1::Fault fault;
  fault.set_kind(v1::FAULT_KIND_BUDGET);
  fault.set_message(absl::StrCat("the task has used the ",
                                 draft.task().rules().execution().budget().seconds(),
                                 " s of `execution.budget.seconds`"));
  HaltOnFault(draft, fault);
  return absl::OkStatus();
}

}  // namespace snodo
