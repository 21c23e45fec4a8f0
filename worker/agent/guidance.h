// What people have written for an agent: AGENTS.md, SNO.md and skills.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/git/repository.h"
#include "worker/agent/tool.h"

namespace snodo {

inline constexpr size_t kGuidanceFileBytes = 1024 * 1024;

// A folder of files, on disk or in a commit.
struct GuidanceSource {
  // NOT_FOUND if there is no such file.
  std::function<absl::StatusOr<std::string>(const std::string& path)> read;
  // The names in a folder; none if it is absent.
  std::function<std::vector<std::string>(const std::string& folder)> list;
};

// Follows a link to another file of the tree. Valid while `repository` is.
GuidanceSource CommittedGuidance(const Repository& repository, const std::string& tree);

struct Skill {
  std::string description;
  // By the names of our tools. Unset: all.
  std::optional<std::vector<std::string>> allowed_tools;
  std::string model;
  std::string body;
  std::string path;
};

struct Guidance {
  // For the end of the system prompt: the files, and each skill's name and description.
  std::string prompt;
  std::vector<std::string> files;
  std::map<std::string, Skill> skills;
  // Of files that were left out, or that are too long together.
  std::vector<std::string> warnings;
};

// How the prompt says that a skill is to be read. An external coder has no tool of ours.
enum class SkillsBy { kTool, kPath };

// Reads `project` from its root down to `subdirectory`. `personal` is `~/.sno`, and may be null.
Guidance ReadGuidance(const GuidanceSource* personal, const GuidanceSource& project,
                      const std::string& subdirectory, SkillsBy by = SkillsBy::kTool);

// `load_skill`. An error from `on_load` is the call's. `guidance` must outlive the tool.
Tool SkillTool(const Guidance& guidance,
               std::function<absl::Status(const Skill&)> on_load = nullptr);

}  // namespace snodo
