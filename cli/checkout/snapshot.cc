#include "cli/checkout/snapshot.h"

#include "cli/checkout/git_command.h"
#include "common/base/text.h"
#include "common/config/config.h"

namespace snodo {
namespace {

absl::StatusOr<std::string> CommitTree(const UserRepository& repository, const std::string& head,
                                       const std::string& tree, const std::string& message) {
  ABSL_ASSIGN_OR_RETURN(const std::string head_tree,
                        repository.Run({"rev-parse", head + "^{tree}"}));
  if (tree == head_tree) return head;
  ABSL_ASSIGN_OR_RETURN(const Fd text, MemoryFile(message));
  return repository.Run({"commit-tree", "--no-gpg-sign", "-p", head, tree}, text.get());
}

}  // namespace

absl::StatusOr<std::string> CommitIndex(const UserRepository& repository, const std::string& head,
                                        const std::string& message) {
  ABSL_ASSIGN_OR_RETURN(const std::string tree, repository.Run({"write-tree"}));
  return CommitTree(repository, head, tree, message);
}

absl::StatusOr<std::string> CommitWorkingTree(const UserRepository& repository,
                                              const std::string& head, const std::string& message) {
  ABSL_ASSIGN_OR_RETURN(const Path own, repository.Run({"rev-parse", "--path-format=absolute",
                                                        "--git-path", "index"}));
  ABSL_ASSIGN_OR_RETURN(const TempFolder scratch, TempFolder::Create(own.parent_path()));
  const Path index = scratch.path() / "index";
  // A copy spares git reading every file. It keeps its time, by which git knows what to distrust.
  std::error_code error;
  if (copy_file(own, index, error)) last_write_time(index, last_write_time(own, error), error);
  if (error) return FailedPrecondition("cannot copy ", own.native(), ": ", error.message());

  const auto run = [&](std::vector<std::string> arguments) -> absl::StatusOr<std::string> {
    ProcessSpec git = GitCommand(repository.folder(), std::move(arguments));
    git.environment->push_back("GIT_INDEX_FILE=" + index.native());
    ABSL_ASSIGN_OR_RETURN(const ProcessOutput output, RunProcess(std::move(git)));
    ABSL_RETURN_IF_ERROR(GitOutcome(output));
    return CleanText(output.out);
  };
  ABSL_RETURN_IF_ERROR(run(OnAllButHome({"add", "--all"}, repository.folder())).status());
  // A person may have staged some of it.
  if (const Path home = SnodoHome(); IsWithin(home, repository.folder()))
    ABSL_RETURN_IF_ERROR(run({"--literal-pathspecs", "rm", "-r", "--cached", "--force",
                              "--ignore-unmatch", "--", home})
                             .status());
  ABSL_ASSIGN_OR_RETURN(const std::string tree, run({"write-tree"}));
  return CommitTree(repository, head, tree, message);
}

std::vector<std::string> OnAllButHome(std::vector<std::string> arguments, const Path& folder) {
  arguments.insert(arguments.end(), {"--", "."});
  const Path home = SnodoHome();
  if (!IsWithin(home, folder)) return arguments;
  // A pattern with each letter escaped, since `git add` refuses the plain name of an ignored folder
  // even as an exclusion.
  std::string pattern = ":(exclude,glob)";
  for (const char letter : (home / "").native().substr((folder / "").native().size())) {
    if (letter != '/') pattern += '\\';
    pattern += letter;
  }
  arguments.push_back(pattern + "**");
  return arguments;
}

}  // namespace snodo
