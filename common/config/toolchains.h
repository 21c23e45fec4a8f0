// Decides what a sandbox sees of this machine: the toolchains on the caller's PATH, without the
// credentials that are kept beside them.
#pragma once

#include "common/config/config.h"
#include "snodo/v1/settings.pb.h"

namespace snodo {

// Holds the user's whole PATH, in a process that has narrowed its own.
inline constexpr const char* kToolchainPathVariable = "SNODO_TOOLCHAIN_PATH";
// The PATH that sandboxes take their toolchains from.
std::string ToolchainPath();

// Reads this process's environment. Nothing under `private_paths` is shown, nor the home folder.
v1::SandboxSettings DescribeSandbox(const Config& config, const std::vector<Path>& private_paths);

}  // namespace snodo
