#include "cli/code/settings/pipeline_file.h"

#include <climits>
#include <set>

#include "cli/code/settings/toml.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/yaml/reader.h"

namespace snodo::code {
namespace {

constexpr size_t kMostTasks = 200;

PipelineTask ReadTask(MapReader map, const std::string& usual_name, std::set<std::string>& names) {
  PipelineTask task{.name = CleanText(map.Text("name").value_or(usual_name)),
                    .prompt = CleanText(map.RequiredText("prompt")),
                    .profile = map.Text("profile").value_or(""),
                    .model = map.Text("model").value_or(""),
                    .max_turns = map.Int("max_turns", 1, INT_MAX).value_or(0)};
  if (const auto mode = map.Choice("mode", ModeNames())) task.mode = static_cast<Mode>(*mode);
  if (task.mode == Mode::kAsk)
    map.findings().Error(map.Where("mode"),
                         "a pipeline asks nobody; use plan, auto-edits or autonomous");
  if (!names.insert(task.name).second)
    map.findings().Error(map.Where("name"), "another task has this name");
  map.ReportUnknownKeys(MapReader::Unknown::kError);
  return task;
}

PipelineStage ReadStage(MapReader map, size_t number, std::set<std::string>& names) {
  PipelineStage stage{.name = CleanText(map.Text("name").value_or(absl::StrCat("stage-", number))),
                      .parallel = map.Bool("parallel").value_or(false)};
  for (const YamlPtr& task : map.List("tasks")) {
    stage.tasks.push_back(ReadTask(MapReader(task, "a task", map.findings()),
                                   absl::StrCat(stage.name, "-", stage.tasks.size() + 1), names));
  }
  if (stage.tasks.empty())
    map.findings().Error(map.Where("tasks"), "a stage needs a `[[stages.tasks]]`");
  map.ReportUnknownKeys(MapReader::Unknown::kError);
  return stage;
}

}  // namespace

absl::StatusOr<Pipeline> Pipeline::Load(const Path& path) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, limits::kYamlBytes));
  Findings findings;
  const YamlPtr root = ParseToml(text, findings);
  MapReader map(root, "the pipeline", findings);
  Pipeline pipeline{.name = ToUtf8(map.Text("name").value_or(path.stem()))};
  std::set<std::string> names;
  for (const YamlPtr& stage : map.List("stages"))
    pipeline.stages.push_back(
        ReadStage(MapReader(stage, "a stage", findings), pipeline.stages.size() + 1, names));
  if (root && pipeline.stages.empty())
    findings.Error(map.Where("stages"), "a pipeline needs a `[[stages]]`");
  if (pipeline.CountTasks() > kMostTasks)
    findings.Error({}, absl::StrCat("a pipeline has at most ", kMostTasks, " tasks"));
  map.ReportUnknownKeys(MapReader::Unknown::kError);
  if (findings.has_errors()) return InvalidArgument(CleanText(findings.Format(path.native())));
  return pipeline;
}

size_t Pipeline::CountTasks() const {
  size_t count = 0;
  for (const PipelineStage& stage : stages) count += stage.tasks.size();
  return count;
}

Mode Pipeline::WidestMode() const {
  Mode widest = Mode::kPlan;
  for (const PipelineStage& stage : stages) {
    for (const PipelineTask& task : stage.tasks) widest = std::max(widest, task.mode);
  }
  return widest;
}

}  // namespace snodo::code
