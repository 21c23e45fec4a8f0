#include "cli/checkout/branches.h"
#include "cli/checkout/snapshot.h"
#include "cli/mcp/landing.h"
#include "cli/mcp/tool.h"
#include "cli/mcp/work_branch.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/config/config.h"

namespace snodo::mcp {
namespace {

constexpr size_t kOutputBytes = limits::kMiB;

// What a git command that only reads says of the project's folder.
ToolResult Read(const ToolCall& call, std::vector<std::string> arguments,
                std::string_view if_empty) {
  arguments.insert(arguments.begin(), "--no-optional-locks");
  arguments = OnAllButHome(std::move(arguments), call.open.project.root);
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
  const Path& root = call.open.project.root;
  const Path home = SnodoHome();
  std::vector<Path> around_home;
  std::vector<std::string> others;
  for (const std::string& path : paths) {
    ABSL_RETURN_IF_ERROR(call.Resolve(path).status());
    // As git reads it, which follows no link.
    const Path named = (root / path / "x").lexically_normal().parent_path();
    if (IsWithin(home, named)) {
      around_home.push_back(named);
    } else {
      others.push_back(path);
    }
  }
  if (!others.empty()) {
    others.insert(others.begin(), {"--literal-pathspecs", "add", "--"});
    ABSL_RETURN_IF_ERROR(UserRepository(root).Run(std::move(others)).status());
  }
  for (const Path& folder : around_home)
    ABSL_RETURN_IF_ERROR(UserRepository(folder).Run(OnAllButHome({"add"}, folder)).status());
  return "Staged " + ListPaths(paths) + ".";
}

ToolResult Commit(const ToolCall& call) {
  const UserRepository repository(call.open.project.root);
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Head head, repository.ReadHead());
  if (repository.Run({"rev-parse", "--verify", "--quiet", "MERGE_HEAD"}).ok())
    return FailedPrecondition(
        "a merge is under way in the checkout; a person must finish or abort it");
  const std::string& branch = head.checkout.branch();
  ABSL_ASSIGN_OR_RETURN(
      const std::string commit,
      CommitIndex(repository, head.commit, CleanText(call.Text("message")) + "\n"));
  // The index that was read may have been another branch's.
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Head now, repository.ReadHead());
  if (now.commit != head.commit || now.checkout.branch() != branch)
    return absl::AbortedError(
        "the checkout moved meanwhile, so nothing was committed; call this again if it is on the "
        "right branch");
  if (commit == head.commit) return FailedPrecondition("nothing is staged; call stage_files first");
  const WorkBranches branches(repository.folder());
  if (branches.TargetOf(branch).empty()) {
    ABSL_ASSIGN_OR_RETURN(const Landing landing, LandThroughGate(call, commit, branch));
    return landing.text;
  }
  ABSL_RETURN_IF_ERROR(branches.Advance(branch, head.commit, commit));
  return absl::StrCat("Committed ", commit, " on the work branch ", branch, ".");
}

ToolResult CreateBranch(const ToolCall& call) {
  const WorkBranches branches(call.open.project.root);
  const std::string name = call.Text("name");
  ABSL_RETURN_IF_ERROR(branches.Enter(name, call.served.protocol_path()));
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
    ABSL_ASSIGN_OR_RETURN(const std::string tip,
                          branches.Delete(name, call.served.protocol_path()));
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
       "exists, unless it holds another protocol.",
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
