// A pipeline's TOML file. docs/code.md gives its keys.
#pragma once

#include <string>
#include <vector>

#include "cli/code/settings/settings.h"

namespace snodo::code {

struct PipelineTask {
  // Unique in the pipeline.
  std::string name;
  std::string prompt;
  Mode mode = Mode::kAutoEdits;
  // Empty or zero: as for the whole run.
  std::string profile;
  std::string model;
  int max_turns = 0;
};

struct PipelineStage {
  std::string name;
  bool parallel = false;
  std::vector<PipelineTask> tasks;
};

struct Pipeline {
  // The error lists every finding.
  static absl::StatusOr<Pipeline> Load(const Path& path);

  size_t CountTasks() const;
  // The one that allows most, of its tasks'.
  Mode WidestMode() const;

  std::string name;
  std::vector<PipelineStage> stages;
};

}  // namespace snodo::code
