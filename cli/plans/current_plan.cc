#include "cli/plans/current_plan.h"

#include "cli/checkout/repository.h"
#include "cli/plans/citations.h"
#include "cli/plans/status_file.h"
#include "common/task/plan.h"

namespace snodo {

absl::StatusOr<v1::Plan> FetchPlan(const ConnectedProject& open, const std::string& key) {
  v1::GetPlanRequest request;
  request.set_project_id(open.project.id);
  request.set_key(key);
  const absl::StatusOr<v1::GetPlanResponse> found = open.client.Call(&PlanStub::GetPlan, request);
  if (absl::IsNotFound(found.status())) return v1::Plan();
  ABSL_RETURN_IF_ERROR(found.status());
  return found->plan();
}

bool IsDryRun(const v1::Plan& plan) { return plan.key().starts_with("mock "); }

absl::StatusOr<CurrentPlan> CurrentPlan::Load(const ConnectedProject& open,
                                              const std::string& name) {
  ABSL_ASSIGN_OR_RETURN(v1::Plan held, FetchPlan(open, name));
  return Load(open, name, std::move(held));
}

absl::StatusOr<CurrentPlan> CurrentPlan::Load(const ConnectedProject& open, const std::string& name,
                                              v1::Plan held) {
  ABSL_ASSIGN_OR_RETURN(PlanFiles files, PlanFiles::Load(open.project.root, name));
  if (!held.key().empty() && files.CheckEditable().ok()) {
    ABSL_RETURN_IF_ERROR(SaveProgress(files.folder, files.tasks, held));
    ABSL_ASSIGN_OR_RETURN(files, PlanFiles::Load(open.project.root, name));
  }
  return CurrentPlan{std::move(files), std::move(held)};
}

void CurrentPlan::CheckCitations(const ConnectedProject& open,
                                 const std::set<std::string>& others) {
  const UserRepository repository(open.project.root);
  const Path top = repository.TopLevel().value_or(open.project.root);
  VerifyCitations(files, [&](const std::string& path) {
    return Exists(open.project.root / path) || Exists(top / path) || IsAmong(path, others) ||
           (!held.branch().empty() &&
            repository
                .Run({"cat-file", "-e", absl::StrCat("refs/heads/", held.branch(), ":./", path)})
                .ok());
  });
}

int CurrentPlan::completed() const {
  return static_cast<int>(
      std::ranges::count(files.tasks, v1::PLAN_STATUS_COMPLETED, &v1::PlanEntry::status));
}

v1::PlanStatus CurrentPlan::status() const {
  for (const v1::PlanStatus status : {v1::PLAN_STATUS_ERRORED, v1::PLAN_STATUS_BLOCKED,
                                      v1::PLAN_STATUS_UNMERGED, v1::PLAN_STATUS_IN_PROGRESS}) {
    if (std::ranges::count(files.tasks, status, &v1::PlanEntry::status) > 0) return status;
  }
  return IsComplete() ? v1::PLAN_STATUS_COMPLETED : v1::PLAN_STATUS_PENDING;
}

std::string CurrentPlan::Detail(const v1::PlanEntry& task) const {
  const v1::PlanEntry* entry = FindEntry(held, task.key());
  return entry != nullptr && entry->status() == task.status() ? entry->detail() : "";
}

}  // namespace snodo
