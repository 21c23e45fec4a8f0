// Decides what a sandbox sees of this machine: the toolchains on the caller's PATH, without the
// credentials that are kept beside them.
#pragma once

#include "common/config/config.h"
#include "snodo/v1/settings.pb.h"

namespace snodo {

// Set by a process that has narrowed its own PATH: the user's whole one, and the tree that the
// dropped entries lead into. An agent can write there, so links from it are followed to programs
// only.
inline constexpr const char* kToolchainPathVariable = "SNODO_TOOLCHAIN_PATH";
inline constexpr const char* kAgentTreeVariable = "SNODO_AGENT_TREE";
// The PATH that sandboxes take their toolchains from.
std::string ToolchainPath();

// Reads this process's environment. Nothing under `private_paths` is shown, nor the home folder.
v1::SandboxSettings DescribeSandbox(const Config& config, const std::vector<Path>& private_paths);

}  // namespace snodo
