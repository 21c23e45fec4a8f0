// Runs commands on the user's tree, in the sandbox. The tree is at its own path, so that what was
// built or installed in it works; all that UserTree guards is read-only.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/code/tree/user_tree.h"
#include "common/config/config.h"
#include "worker/workspace/registries.h"

namespace snodo::code {

// Starting one tries the sandbox, which is slow. Not thread-safe.
class Shell {
 public:
  static constexpr std::string_view kAside = "/snodo/kept";

  // `tree` must outlive it. Commands can read the folder `aside`, at kAside.
  static absl::StatusOr<std::unique_ptr<Shell>> Start(const UserTree& tree, const Config& config,
                                                      const Path& aside);

  // Adds to `warnings` what the user should know: the hosts that the command was kept from, and
  // any `.snodo` that it made.
  absl::StatusOr<v1::CommandRun> Run(SandboxCommand command, const Cancellation& cancellation,
                                     std::vector<std::string>& warnings);

 private:
  Shell(const UserTree& tree, TempFolder scratch, v1::SandboxSettings settings, Path aside);
  std::vector<Mount> Mounts(const UserTree::Rules& rules) const;

  const UserTree& tree_;
  const TempFolder scratch_;
  const v1::SandboxSettings settings_;
  const Path aside_;
  const std::unique_ptr<Sandbox> sandbox_;
  Registries registries_;
};

}  // namespace snodo::code
