#include "cli/plans/authoring.h"

#include "cli/plans/claims.h"
#include "cli/plans/intents.h"
#include "cli/plans/status_file.h"
#include "cli/plans/verification.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/task/plan.h"
#include "common/yaml/edit.h"

namespace snodo {
namespace {

// The number of waves, if it is not among them.
size_t PlaceOf(const PlanFiles& plan, int wave) {
  return std::ranges::find(plan.waves, wave, &v1::PlanWave::id) - plan.waves.begin();
}

absl::Status Edit(const PlanFiles& plan, const std::vector<std::string>& keys,
                  const std::string& value) {
  const absl::StatusOr<std::string> edited = EditYaml(plan.source, keys, value);
  return edited.ok() ? ReplaceFile(plan.plan_path(), *edited)
                     : Annotate(edited.status(), plan.plan_path().native());
}

absl::Status CheckNextWave(const PlanFiles& plan, int id) {
  const int next = static_cast<int>(plan.waves.size()) + 1;
  if (PlaceOf(plan, id) < plan.waves.size() || (id >= 1 && id <= next)) return absl::OkStatus();
  return InvalidArgument("waves are numbered from 1 without gaps, so the next is ", next);
}

absl::Status AppendWave(const PlanFiles& plan, int id, const std::string& depends_on,
                        const std::string& tasks) {
  const std::string wave =
      absl::StrCat("{id: ", id, ", depends_on: [", depends_on, "], tasks: [", tasks, "]}");
  return plan.waves.empty() ? Edit(plan, {"waves"}, "[" + wave + "]")
                            : Edit(plan, {"waves", absl::StrCat(plan.waves.size())}, wave);
}

// Returns the task's depth.
absl::StatusOr<int> CheckParent(const PlanFiles& plan, const NewPlanTask& task) {
  if (task.parent.empty()) return 0;
  if (plan.Find(task.parent) == nullptr)
    return NotFound("the plan has no task `", task.parent, "` to be the parent");
  std::vector<std::string> ancestors = Ancestors(plan, task.parent);
  ancestors.push_back(task.parent);
  if (std::ranges::contains(ancestors, task.id))
    return InvalidArgument("`", task.id, "` cannot be its own ancestor");
  const int depth = static_cast<int>(ancestors.size());
  if (depth > task.max_depth) {
    return FailedPrecondition("the task would be ", depth,
                              " deep, and `engine.max_subtask_depth` is ", task.max_depth);
  }
  for (const std::string& id : ancestors) {
    if (const v1::PlanEntry* ancestor = plan.Find(id);
        ancestor != nullptr && ancestor->spec_hash() == SpecHash(task.spec))
      return FailedPrecondition("its ancestor `", id,
                                "` has the same spec; say what this part adds");
  }
  return depth;
}

absl::Status ListTask(const PlanFiles& plan, int wave, const std::string& id) {
  const size_t place = PlaceOf(plan, wave);
  if (place == plan.waves.size()) return AppendWave(plan, wave, "", id);
  const auto count = std::ranges::count(plan.tasks, wave, &v1::PlanEntry::wave);
  std::vector<std::string> keys = {"waves", absl::StrCat(place), "tasks"};
  if (count > 0) keys.push_back(absl::StrCat(count));
  return Edit(plan, keys, count > 0 ? id : "[" + id + "]");
}

}  // namespace

std::string DefaultPlanName(std::string_view description) {
  std::string name;
  for (const char c : CleanText(description)) {
    const char kept = absl::ascii_isspace(c) ? '_' : absl::ascii_tolower(c);
    const bool plain =
        absl::ascii_isalnum(kept) || (!name.empty() && absl::StrContains("._-", kept));
    if (plain && !(kept == '.' && name.ends_with('.'))) name += kept;
  }
  return name.substr(0, 40);
}

absl::Status CreatePlan(const Path& project_root, const std::string& name,
                        const std::string& intent, const std::string& intent_ref) {
  if (CleanText(intent).empty()) return InvalidArgument("say what the plan is for");
  if (!IsPlanName(name)) {
    return InvalidArgument(
        "`", name, "` cannot name a plan; give --name with letters, digits, `.`, `_` and `-`");
  }
  if (!intent_ref.empty()) ABSL_RETURN_IF_ERROR(Intent::Load(project_root, intent_ref).status());
  const Path folder = PlansFolder(project_root) / name;
  if (Exists(folder / "plan.yml"))
    return absl::AlreadyExistsError("the plan `" + name + "` exists; choose another --name");
  ABSL_RETURN_IF_ERROR(MakeFolders(folder / "wave_1"));
  ABSL_RETURN_IF_ERROR(ReplaceFile(
      folder / "plan.yml",
      absl::StrCat("name: ", YamlString(name), "\nintent: ", YamlString(CleanText(intent)),
                   intent_ref.empty() ? "" : "\nintent_ref: " + intent_ref,
                   "\nwaves:\n- id: 1\n  depends_on: []\n  tasks: []\n")));
  return ChangeStatusFile(folder, [](Json&) { return absl::OkStatus(); });
}

absl::Status AddWave(const PlanFiles& plan, int id,
                     const std::optional<std::vector<int>>& depends_on) {
  ABSL_RETURN_IF_ERROR(CheckNextWave(plan, id));
  const std::vector<int> needed = depends_on.value_or(std::vector<int>());
  const size_t place = PlaceOf(plan, id);
  PlanFiles trial = plan;
  trial.errors.clear();
  v1::PlanWave& wave = place < plan.waves.size() ? trial.waves[place] : trial.waves.emplace_back();
  wave.set_id(id);
  if (depends_on) wave.mutable_depends_on()->Assign(needed.begin(), needed.end());
  VerifyPlan(trial);
  for (const std::string& error : trial.errors) {
    if (absl::StrContains(error, " depend") && !std::ranges::contains(plan.errors, error))
      return InvalidArgument(error);
  }
  const std::string list = absl::StrJoin(needed, ", ");
  if (place == plan.waves.size()) return AppendWave(plan, id, list, "");
  return depends_on ? Edit(plan, {"waves", absl::StrCat(place), "depends_on"}, "[" + list + "]")
                    : absl::OkStatus();
}

absl::Status AddTask(const PlanFiles& plan, const NewPlanTask& task) {
  const v1::PlanEntry* existing = plan.Find(task.id);
  if (WaveOfTaskId(task.id) == 0)
    return InvalidArgument(
        "`", task.id, "` is no task id; write the wave, a number and a name, as in 1.1_models");
  if (existing != nullptr && !task.replace)
    return absl::AlreadyExistsError("the plan has a task `" + task.id +
                                    "`; --replace overwrites it");
  if (CleanText(task.spec).empty()) return InvalidArgument("the spec is empty");
  if (task.spec.size() > limits::kSpecBytes)
    return OverLimit("the spec is over the limit of ", limits::kSpecBytes, " bytes");
  const int wave = existing != nullptr ? existing->wave() : WaveOfTaskId(task.id);
  ABSL_RETURN_IF_ERROR(CheckNextWave(plan, wave));
  ABSL_ASSIGN_OR_RETURN(const int depth, CheckParent(plan, task));

  ABSL_RETURN_IF_ERROR(MakeFolders(plan.SpecPath(wave, task.id).parent_path()));
  ABSL_RETURN_IF_ERROR(ReplaceFile(plan.SpecPath(wave, task.id), task.spec));
  if (existing == nullptr) ABSL_RETURN_IF_ERROR(ListTask(plan, wave, task.id));
  return ChangeStatusFile(plan.folder, [&](Json& status) {
    Json& record = status["tasks"][task.id];
    record.update({{"status", "pending"},
                   {"parent_task_ref", TextOrNull(task.parent)},
                   {"depth", depth},
                   {"spec_hash", SpecHash(task.spec)}});
    for (const char* key : {"module_id", "completed_by", "completed_at", "judged", kClaimKey})
      record.erase(key);
    if (!task.module.empty()) record["module_id"] = task.module;
    return absl::OkStatus();
  });
}

}  // namespace snodo
