// Decides whether a model call fits its budgets, and when a task's time is up.
#pragma once

#include <optional>
#include <string>

#include "controller/engine/draft.h"
#include "snodo/v1/worker_service.pb.h"

namespace snodo {

// Under one limit. A call that has not been measured counts as the most that it could use.
struct Spent {
  v1::Allowance ended;
  // Calls under way, which may yet use less.
  v1::Allowance under_way;
};

struct Spending {
  Spent task;
  Spent day;
  Spent month;
};

struct Admission {
  // Only calls that are under way stand against it.
  bool must_wait = false;
  std::string refusal;
};

Admission WeighCall(const v1::Budget& budget, const Spending& spending, const v1::ModelCall& call);

// Gives `account` the budget, if that limits tokens or cost.
void ChargeTo(const v1::Budget& budget, v1::Account& account);

// When `budget.seconds` runs out. Time at rest is not counted, and a change that has passed is not
// stopped on its way to land.
std::optional<absl::Time> EndOfTime(const v1::Task& task);

absl::Status Handle(Draft& draft, const input::Tick& input);

}  // namespace snodo
