// Facts that follow from a plan's fields, for the engine and its clients alike.
#pragma once

#include <string>
#include <string_view>

#include "snodo/v1/plan.pb.h"

namespace snodo {

// The entry of the task that carries an integration branch to its target.
inline constexpr std::string_view kDeliveryEntry = "delivery";

bool IsPlanName(std::string_view name);
// The wave of a task id such as `1.1_models`; 0 if it is not one.
int WaveOfTaskId(std::string_view id);

// The same however the spec's lines end, and whatever white space surrounds it.
std::string SpecHash(std::string_view spec);

bool IsRunning(const v1::Plan& plan);
// Null if there is none.
const v1::PlanEntry* FindEntry(const v1::Plan& plan, std::string_view key);

v1::PlanStatus PlanStatusOf(const v1::Task& task);

// A task's status, given what the user's files say of it and what the controller holds. The user
// may declare it completed, or ask for it again by editing its spec or making it pending.
v1::PlanStatus SettleStatus(const v1::PlanEntry& in_files, const v1::PlanEntry& held);

}  // namespace snodo
