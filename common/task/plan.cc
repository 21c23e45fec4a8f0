#include "common/task/plan.h"

#include <re2/re2.h>

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/task/task.h"

namespace snodo {

bool IsPlanName(std::string_view name) {
  // It is also part of a branch's name.
  static const RE2 kName("[A-Za-z0-9][A-Za-z0-9._-]{0,99}");
  return RE2::FullMatch(name, kName) && !absl::StrContains(name, "..") && !name.ends_with(".lock");
}

int WaveOfTaskId(std::string_view id) {
  static const RE2 kId(R"((\d+)\.\d+_[A-Za-z0-9_-]{1,200})");
  int wave = 0;
  return RE2::FullMatch(id, kId, &wave) ? wave : 0;
}

std::string SpecHash(std::string_view spec) { return Sha256Hex(CleanText(spec)).substr(0, 16); }

bool IsRunning(const v1::Plan& plan) {
  return plan.phase() != v1::PLAN_PHASE_UNSPECIFIED && plan.phase() < v1::PLAN_PHASE_COMPLETED;
}

const v1::PlanEntry* FindEntry(const v1::Plan& plan, std::string_view key) {
  const auto found = std::ranges::find(plan.entries(), key, &v1::PlanEntry::key);
  return found == plan.entries().end() ? nullptr : &*found;
}

v1::PlanStatus PlanStatusOf(const v1::Task& task) {
  switch (task.state()) {
    case v1::TASK_STATE_COMPLETED:
    case v1::TASK_STATE_LANDED:
    case v1::TASK_STATE_FINISHED_BY_HAND:
    case v1::TASK_STATE_VALIDATED:
      return v1::PLAN_STATUS_COMPLETED;
    case v1::TASK_STATE_UNMERGED:
      return v1::PLAN_STATUS_UNMERGED;
    case v1::TASK_STATE_ESCALATED:
    case v1::TASK_STATE_HALTED:
      return HaltType(task.halt().cause()).ends_with("_error") ? v1::PLAN_STATUS_ERRORED
                                                               : v1::PLAN_STATUS_BLOCKED;
    case v1::TASK_STATE_UNSPECIFIED:
    case v1::TASK_STATE_CANCELLED:
    case v1::TASK_STATE_ABANDONED:
      return v1::PLAN_STATUS_PENDING;
    default:
      return v1::PLAN_STATUS_IN_PROGRESS;
  }
}

v1::PlanStatus SettleStatus(const v1::PlanEntry& in_files, const v1::PlanEntry& held) {
  if (held.task_id().empty()) return in_files.status();
  if (held.status() == v1::PLAN_STATUS_IN_PROGRESS) return held.status();
  if (in_files.status() == v1::PLAN_STATUS_COMPLETED) return in_files.status();
  const bool seen =
      in_files.task_id() == held.task_id() && in_files.task_revision() == held.task_revision();
  const bool asks_again = in_files.spec_hash() != held.spec_hash() ||
                          in_files.module() != held.module() ||
                          (seen && in_files.status() == v1::PLAN_STATUS_PENDING);
  return asks_again ? v1::PLAN_STATUS_PENDING : held.status();
}

}  // namespace snodo
