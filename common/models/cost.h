// What calls cost, in US dollars. An unknown cost is nothing, never zero.
#pragma once

#include <optional>
#include <string>

#include "snodo/v1/worker_service.pb.h"

namespace snodo {

std::optional<double> CostOf(const v1::ModelFacts& facts, const v1::TokenCounts& tokens);

// The most that a call within these counts can cost, however much of it is cached.
std::optional<double> MostCostOf(const v1::ModelFacts& facts, int64_t prompt, int64_t completion);

// "$1.25", with more digits for a small sum.
std::string Dollars(double amount);

}  // namespace snodo
