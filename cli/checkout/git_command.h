// How the user's git is started. Most code wants UserRepository.
#pragma once

#include <string>
#include <vector>

#include "common/base/process.h"

namespace snodo {

ProcessSpec GitCommand(const Path& folder, std::vector<std::string> arguments);

// If git failed, what it said.
absl::Status GitOutcome(const ProcessOutput& git);

// Runs what GitCommand gave, out of the reach of Ctrl-C, which could stop it halfway through the
// user's files.
absl::StatusOr<ProcessOutput> TryGit(ProcessSpec git, int input, const ByteSink& out = nullptr);
// The same, and returns its output without the last line break.
absl::StatusOr<std::string> RunGit(ProcessSpec git, int input, const ByteSink& out = nullptr);

// Leaves git our terminal, where it can ask for a password or a passphrase, and Ctrl-C stops it.
absl::Status RunGitOnTerminal(const Path& folder, std::vector<std::string> arguments);

}  // namespace snodo
