// A plan's files together with what the controller knows of it.
#pragma once

#include <set>
#include <string>

#include "cli/flow/open_project.h"
#include "cli/plans/plan_files.h"

namespace snodo {

// Empty if it has never been run. `key` may be the id of its latest run.
absl::StatusOr<v1::Plan> FetchPlan(const ConnectedProject& open, const std::string& key);

bool IsDryRun(const v1::Plan& plan);

struct CurrentPlan {
  // First brings `status.json` up to date with whatever has happened unwatched.
  static absl::StatusOr<CurrentPlan> Load(const ConnectedProject& open, const std::string& name);
  static absl::StatusOr<CurrentPlan> Load(const ConnectedProject& open, const std::string& name,
                                          v1::Plan held);

  // Adds the findings on paths that the specs cite. `others` are paths that will exist by then.
  void CheckCitations(const ConnectedProject& open, const std::set<std::string>& others = {});

  int completed() const;
  bool IsComplete() const { return completed() == std::ssize(files.tasks) && !files.tasks.empty(); }
  // The first that any task has of errored, blocked, unmerged and in progress; otherwise completed
  // or pending.
  v1::PlanStatus status() const;
  // What the task is doing, or why it stopped.
  std::string Detail(const v1::PlanEntry& task) const;

  PlanFiles files;
  v1::Plan held;
};

}  // namespace snodo
