#include "cli/plans/verification.h"

#include <ranges>
#include <set>

#include "common/base/text.h"
#include "common/task/plan.h"

namespace snodo {
namespace {

std::string ParentOf(const PlanFiles& plan, const std::string& task_id) {
  return TextMember(plan.Record(task_id), "parent_task_ref");
}

// By wave id: the waves that must be completed first, however indirectly.
std::map<int, std::set<int>> WavesBefore(const PlanFiles& plan) {
  std::multimap<int, int> needs;
  for (const v1::PlanWave& wave : plan.waves) {
    for (const int other : wave.depends_on()) needs.emplace(wave.id(), other);
  }
  std::map<int, std::set<int>> before;
  for (const v1::PlanWave& wave : plan.waves) {
    std::set<int>& reached = before[wave.id()];
    for (std::vector<int> frontier = {wave.id()}; !frontier.empty();) {
      auto [need, end] = needs.equal_range(frontier.back());
      for (frontier.pop_back(); need != end; ++need) {
        if (reached.insert(need->second).second) frontier.push_back(need->second);
      }
    }
  }
  return before;
}

void VerifyWaves(PlanFiles& plan) {
  std::vector<int> ids;
  ids.reserve(plan.waves.size());
  for (const v1::PlanWave& wave : plan.waves) ids.push_back(wave.id());
  std::ranges::sort(ids);
  if (!std::ranges::equal(ids, std::views::iota(1, static_cast<int>(ids.size()) + 1), {})) {
    plan.errors.push_back(absl::StrCat("Wave-number gap detected: expected contiguous 1..",
                                       ids.size(), ", found [", absl::StrJoin(ids, ", "), "]"));
  }
  std::map<int, std::set<int>> before = WavesBefore(plan);
  std::set<int> in_cycles;
  for (const v1::PlanWave& wave : plan.waves) {
    for (const int other : wave.depends_on()) {
      if (!std::ranges::binary_search(ids, other))
        plan.errors.push_back(absl::StrCat("Wave ", wave.id(), " depends on unknown wave ", other));
    }
    if (before[wave.id()].contains(wave.id()) && !in_cycles.contains(wave.id())) {
      plan.errors.push_back(
          absl::StrCat("Wave dependency cycle detected involving wave ", wave.id()));
      for (const int other : before[wave.id()]) {
        if (before[other].contains(wave.id())) in_cycles.insert(other);
      }
    }
    if (std::ranges::count(plan.tasks, wave.id(), &v1::PlanEntry::wave) == 0)
      plan.warnings.push_back(absl::StrCat("Wave ", wave.id(), " has no tasks"));
  }
}

void VerifyTasks(PlanFiles& plan) {
  for (const auto& [id, record] : Member(plan.status, "tasks").items()) {
    if (plan.Find(id) == nullptr)
      plan.errors.push_back(
          absl::StrCat("Status entry '", id, "' has no matching task in plan waves"));
  }
  for (const v1::PlanEntry& task : plan.tasks) {
    const std::string& id = task.key();
    if (const int wave = WaveOfTaskId(id); wave != 0 && task.wave() != 0 && wave != task.wave())
      plan.warnings.push_back(absl::StrCat("Task '", id, "' is listed in wave ", task.wave()));
    const std::string parent = ParentOf(plan, id);
    if (parent.empty()) continue;
    if (plan.Find(parent) == nullptr) {
      plan.errors.push_back(
          absl::StrCat("Task '", id, "' references unknown parent_task_ref '", parent, "'"));
    } else if (std::ranges::contains(Ancestors(plan, id), id)) {
      plan.errors.push_back(
          absl::StrCat("Parent reference cycle detected involving task '", id, "'"));
    }
  }
}

}  // namespace

void VerifyPlan(PlanFiles& plan) {
  if (plan.intent.empty()) plan.errors.emplace_back("Missing intent");
  if (plan.waves.empty()) {
    plan.errors.emplace_back("No waves defined");
  } else if (plan.tasks.empty()) {
    plan.errors.emplace_back("Plan has no tasks in any wave");
  }
  VerifyWaves(plan);
  VerifyTasks(plan);
}

std::vector<std::string> Ancestors(const PlanFiles& plan, const std::string& task_id) {
  std::vector<std::string> chain;
  std::set<std::string> seen;
  for (std::string id = ParentOf(plan, task_id); !id.empty() && seen.insert(id).second;
       id = ParentOf(plan, id))
    chain.push_back(id);
  return chain;
}

}  // namespace snodo
