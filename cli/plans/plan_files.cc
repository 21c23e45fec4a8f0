#include "cli/plans/plan_files.h"

#include <absl/strings/numbers.h>

#include "cli/plans/intents.h"
#include "cli/plans/status_file.h"
#include "cli/plans/verification.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/protocol/words.h"
#include "common/task/plan.h"
#include "common/yaml/reader.h"

namespace snodo {
namespace {

std::optional<int> ReadWaveId(const YamlPtr& node, std::vector<std::string>& errors) {
  int id = 0;
  if (node && absl::SimpleAtoi(node->text, &id)) return id;
  errors.push_back(
      absl::StrCat("Wave id '", node ? FirstLine(node->text, 40) : "", "' is not an integer"));
  return std::nullopt;
}

absl::Status Refuse(const std::string& name, const std::vector<std::string>& errors) {
  if (errors.empty()) return absl::OkStatus();
  return InvalidArgument("the plan `", name, "` has ", Count(errors.size(), "error"), "\n  ",
                         absl::StrJoin(errors, "\n  "));
}

}  // namespace

Path PlansFolder(const Path& project_root) { return project_root / ".snodo/plans"; }

std::vector<std::string> ListPlanNames(const Path& project_root) {
  std::vector<std::string> names =
      ListFolder(PlansFolder(project_root)).value_or(std::vector<std::string>());
  std::erase_if(names, [&](const std::string& name) {
    return !IsPlanName(name) || !Exists(PlansFolder(project_root) / name / "plan.yml");
  });
  return names;
}

absl::StatusOr<std::string> ReadSpecFile(const Path& path) {
  ABSL_ASSIGN_OR_RETURN(std::string text, ReadFile(path, limits::kSpecBytes));
  if (IsUtf8(text) && !absl::StrContains(text, '\0')) return text;
  return InvalidArgument(path.native(), " is not UTF-8; save it as UTF-8");
}

absl::StatusOr<PlanFiles> PlanFiles::Load(const Path& project_root, const std::string& name) {
  PlanFiles plan;
  plan.name = name;
  plan.folder = PlansFolder(project_root) / name;
  if (!IsPlanName(name) || !Exists(plan.plan_path())) {
    const std::string likely = NearMiss(name, ListPlanNames(project_root));
    return NotFound(
        "there is no plan `", name, "`; ",
        likely.empty() ? "`snodo plan list` shows them" : "did you mean `" + likely + "`?");
  }
  ABSL_ASSIGN_OR_RETURN(plan.source, ReadFile(plan.plan_path(), limits::kYamlBytes));
  absl::StatusOr<Json> status = ReadStatusFile(plan.folder);
  if (!status.ok()) plan.errors.emplace_back(status.status().message());
  plan.status = std::move(status).value_or(Json{{"tasks", Json::object()}});
  for (const auto& [id, record] : plan.status["tasks"].items()) plan.records_.emplace(id, record);
  plan.ReadOutline();
  plan.ReadIntent(project_root);
  if (plan.tasks.size() > limits::kPlanTasks)
    return OverLimit("the plan `", name, "` is over the limit of ", limits::kPlanTasks,
                     " tasks; split it");
  plan.ReadTasks();
  VerifyPlan(plan);
  return plan;
}

void PlanFiles::ReadOutline() {
  Findings findings;
  MapReader root(ParseYaml(source, findings), "the plan", findings);
  root.Get("name");
  intent_ref = CleanText(root.Text("intent_ref").value_or(""));
  intent = CleanText(root.Text("intent").value_or(""));
  for (const YamlPtr& node : root.List("waves")) {
    MapReader map(node, "a wave", findings);
    const std::optional<int> id = ReadWaveId(map.Get("id"), errors);
    v1::PlanWave wave;
    wave.set_id(id.value_or(0));
    for (const YamlPtr& other : map.List("depends_on")) {
      if (const std::optional<int> needed = ReadWaveId(other, errors)) wave.add_depends_on(*needed);
    }
    for (const std::string& key : map.TextList("tasks")) {
      if (!index_.emplace(key, tasks.size()).second) {
        errors.push_back(absl::StrCat("Task '", key, "' is listed twice"));
        continue;
      }
      tasks.emplace_back().set_key(key);
      tasks.back().set_wave(wave.id());
    }
    map.ReportUnknownKeys(MapReader::Unknown::kAllowed);
    if (id) waves.push_back(std::move(wave));
  }
  root.ReportUnknownKeys(MapReader::Unknown::kAllowed);
  for (const Finding& finding : findings.Sorted()) {
    (finding.is_error ? errors : warnings)
        .push_back(absl::StrCat("plan.yml:", finding.position.line, ":", finding.position.column,
                                ": ", finding.message));
  }
}

void PlanFiles::ReadIntent(const Path& project_root) {
  if (intent_ref.empty()) return;
  const absl::StatusOr<Intent> cited = Intent::Load(project_root, intent_ref);
  if (!cited.ok()) warnings.push_back(absl::StrCat("intent_ref: ", cited.status().message()));
  if (cited.ok() && intent.empty()) intent = cited->text;
}

void PlanFiles::ReadTasks() {
  for (v1::PlanEntry& task : tasks) {
    const std::string& id = task.key();
    if (const absl::Status read = ReadRecord(Record(id), task); !read.ok())
      errors.emplace_back(read.message());
    if (WaveOfTaskId(id) == 0) {
      errors.push_back(
          absl::StrCat("Task id '", FirstLine(id, 60), "' is not of the form 1.1_name"));
      continue;
    }
    const absl::StatusOr<std::string> spec = ReadSpecFile(SpecPath(task.wave(), id));
    if (absl::IsNotFound(spec.status()) || (spec.ok() && CleanText(*spec).empty())) {
      errors.push_back("Missing spec: " + id);
    } else if (!spec.ok()) {
      errors.emplace_back(spec.status().message());
    }
    task.set_spec(spec.value_or(""));
    task.set_spec_hash(SpecHash(task.spec()));
  }
}

Path PlanFiles::SpecPath(int wave, const std::string& task_id) const {
  return folder / absl::StrCat("wave_", wave) / (task_id + "_task.md");
}

const v1::PlanEntry* PlanFiles::Find(const std::string& task_id) const {
  const auto found = index_.find(task_id);
  return found == index_.end() ? nullptr : &tasks[found->second];
}

const Json& PlanFiles::Record(const std::string& task_id) const {
  static const Json kNone;
  const auto found = records_.find(task_id);
  return found == records_.end() ? kNone : found->second;
}

absl::Status PlanFiles::Check() const { return Refuse(name, errors); }

absl::Status PlanFiles::CheckEditable() const {
  // Authoring is how the others get mended.
  std::vector<std::string> unreadable = errors;
  std::erase_if(unreadable, [](const std::string& error) {
    return !error.starts_with("plan.yml") && !error.starts_with("Wave id") &&
           !absl::StrContains(error, "status.json");
  });
  return Refuse(name, unreadable);
}

}  // namespace snodo
