#include "cli/checkout/git_command.h"

#include <absl/strings/strip.h>

#include "common/base/text.h"

namespace snodo {

ProcessSpec GitCommand(const Path& folder, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(),
                   {"git", "-C", folder, "--no-replace-objects", "-c", "core.hooksPath=/dev/null",
                    "-c", "core.fsmonitor=false", "-c", "maintenance.auto=false"});
  std::vector<std::string> environment = CurrentEnvironment();
  std::erase_if(environment, [](const std::string& variable) {
    return variable.starts_with("GIT_DIR=") || variable.starts_with("GIT_WORK_TREE=") ||
           variable.starts_with("GIT_INDEX_FILE=");
  });
  return {.argv = std::move(arguments), .environment = std::move(environment)};
}

absl::Status GitOutcome(const ProcessOutput& git) {
  if (git.exit_code == 0) return absl::OkStatus();
  return FailedPrecondition("git: ", ToUtf8(CleanText(Head(git.err, 2000))));
}

absl::StatusOr<ProcessOutput> TryGit(ProcessSpec git, int input, const ByteSink& out) {
  git.fds = {input};
  git.new_session = true;
  return RunProcess(std::move(git), out);
}

absl::StatusOr<std::string> RunGit(ProcessSpec git, int input, const ByteSink& out) {
  ABSL_ASSIGN_OR_RETURN(const ProcessOutput ran, TryGit(std::move(git), input, out));
  ABSL_RETURN_IF_ERROR(GitOutcome(ran));
  return std::string(absl::StripSuffix(ran.out, "\n"));
}

absl::Status RunGitOnTerminal(const Path& folder, std::vector<std::string> arguments) {
  ABSL_ASSIGN_OR_RETURN(const ProcessOutput git,
                        RunProcess(GitCommand(folder, std::move(arguments))));
  return GitOutcome(git);
}

}  // namespace snodo
