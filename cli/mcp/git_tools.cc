#include "cli/checkout/branches.h"
#include "cli/checkout/snapshot.h"
#include "cli/mcp/landing.h"
#include "cli/mcp/tool.h"
#include "cli/mcp/work_branch.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace snodo::mcp {
namespace {

constexpr size_t kOutputBytes = limits::kMiB;

// What a git command that only reads says of the project's folder.
ToolResult Read(const ToolCall& call, std::vector<std::string> arguments,
                std::string_view if_empty) {
  arguments.insert(arguments.begin(), "--no-optional-locks");
  arguments.insert(arguments.end(), {"--", "."});
  std::string text;
  size_t total = 0;
  ABSL_RETURN_IF_ERROR(UserRepository(call.open.project.root)
                           .Run(std::move(arguments), -1,
                                [&](std::string_view bytes) {
                                  total += bytes.size();
                                  text.append(bytes.substr(0, kOutputBytes - text.size()));
                                  return absl::OkStatus();
                                })
                           .status());
  if (total > text.size())
    absl::StrAppend(&text, "\n[", total - text.size(), " more bytes are left out]");
  return text.empty() ? std::string(if_empty) : ToUtf8(text);
}

ToolResult StageFiles(const ToolCall& call) {
  const std::vector<std::string> paths = call.List("paths");
  if (paths.empty()) return InvalidArgument("name the paths to stage");
  std::vector<std::string> arguments = {"--literal-pathspecs", "add", "--"};
  for (const std::string& path : paths) {
    ABSL_RETURN_IF_ERROR(call.Resolve(path).status());
    arguments.push_back(path);
  }
  ABSL_RETURN_IF_ERROR(UserRepository(call.open.project.root).Run(std::move(arguments)).status());
  return "Staged " + ListPaths(paths) + ".";
}

ToolResult Commit(const ToolCall& call) {
  const UserRepository repository(call.open.project.root);
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Head head, repository.ReadHead());
  if (repository.Run({"diff", "--cached", "--quiet"}).ok())
    return FailedPrecondition("nothing is staged; call stage_files first");
  const std::string message = CleanText(call.Text("message")) + "\n";
  const std::string& branch = head.checkout.branch();
  if (WorkBranches(repository.folder()).TargetOf(branch).empty()) {
    ABSL_ASSIGN_OR_RETURN(const std::string commit, CommitIndex(repository, message));
    ABSL_ASSIGN_OR_RETURN(const Landing landing, LandThroughGate(call, commit, branch));
    return landing.text;
  }
  ABSL_ASSIGN_OR_RETURN(const Fd text, MemoryFile(message));
  ABSL_RETURN_IF_ERROR(repository.Run({"commit", "--quiet", "--file=-"}, text.get()).status());
  ABSL_ASSIGN_OR_RETURN(const std::string commit, repository.Run({"rev-parse", "HEAD"}));
  return absl::StrCat("Committed ", commit, " on the work branch ", branch, ".");
}

ToolResult CreateBranch(const ToolCall& call) {
  const WorkBranches branches(call.open.project.root);
  const std::string name = call.Text("name");
  ABSL_RETURN_IF_ERROR(branches.Enter(name));
  return absl::StrCat("On the work branch ", name, ", which merges into ", branches.TargetOf(name),
                      ".");
}

ToolResult MergeBranch(const ToolCall& call) {
  const std::string branch = call.Text("branch");
  ABSL_ASSIGN_OR_RETURN(
      const Landing landing,
      LandThroughGate(call, branch, WorkBranches(call.open.project.root).TargetOf(branch)));
  return landing.text;
}

ToolResult DeleteBranch(const ToolCall& call) {
  const std::string name = call.Text("branch");
  if (const WorkBranches branches(call.open.project.root); !branches.TargetOf(name).empty()) {
    ABSL_ASSIGN_OR_RETURN(const std::string tip, branches.Delete(name));
    return absl::StrCat("Deleted ", name, ", which was at ", tip, ".");
  }
  const std::optional<v1::Task> task = TaskAt(call, name);
  if (!task || task->branch() != name)
    return FailedPrecondition(
        "`", PrintablePath(name),
        "` is neither a work branch nor a task's, so only a person deletes it");
  ABSL_ASSIGN_OR_RETURN(const bool deleted,
                        DeleteTaskBranch(UserRepository(call.open.project.root), *task));
  return deleted ? absl::StrCat("Deleted ", name, ". The controller keeps the task's change.")
                 : "There is no " + name + " to delete.";
}

}  // namespace

Tools GitTools() {
  return {
      {"read_diff",
       "What the working tree and the index change in tracked files, as a diff from HEAD.",
       {},
       [](const ToolCall& call) {
         return Read(call, {"diff", "--no-ext-diff", "--no-color", "HEAD"}, "No changes.");
       }},
      {"get_status",
       "The current branch and the changed files, in git's short format.",
       {},
       [](const ToolCall& call) {
         return Read(call, {"-c", "color.status=false", "status", "--short", "--branch"}, "");
       }},
      {"stage_files",
       "Stages files for a commit.",
       {Required("paths", kList, "From the project's root")},
       StageFiles},
      {"commit",
       "Commits what is staged. Except on a work branch, the change goes through the gate and "
       "lands only if it passes.",
       {Required("message", kText,
                 "The commit's message, which is also what the judges hold it to")},
       Commit},
      {"create_branch",
       "Makes a work branch from the current branch, and switches to it. Switches back to one that "
       "exists.",
       {Required("name", kText, "The branch")},
       CreateBranch},
      {"merge_branch",
       "Sends a branch through the gate, and lands it as one commit if it passes: a work branch on "
       "the branch that it began from, and any other on the current one.",
       {Required("branch", kText, "A task's branch, a work branch, or any other")},
       MergeBranch},
      {"delete_branch",
       "Deletes a work branch, or a task's branch.",
       {Required("branch", kText, "The branch")},
       DeleteBranch},
  };
}

}  // namespace snodo::mcp
