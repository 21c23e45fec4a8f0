// Assembles a sandbox's file system and environment from allow-lists, as bubblewrap's arguments.
#pragma once

#include <string>
#include <vector>

#include "worker/sandbox/sandbox.h"

namespace snodo {

class SandboxRoot {
 public:
  // Writes a stand-in for /etc under `folder`.
  static absl::StatusOr<SandboxRoot> Create(const Path& folder, std::vector<Path> private_paths);

  std::vector<std::string> Arguments(const SandboxCommand& command) const;

 private:
  void AddToolchains(const v1::SandboxSettings& settings,
                     std::vector<std::string>& arguments) const;

  std::vector<std::string> system_arguments_;
  std::vector<Path> system_folders_;
  std::vector<Path> private_paths_;
};

}  // namespace snodo
