#include "cli/code/tree/submit.h"

#include <unistd.h>

#include "cli/checkout/project.h"
#include "cli/checkout/repository.h"
#include "cli/code/tree/worktree.h"
#include "common/base/installation.h"
#include "common/base/text.h"

namespace snodo::code {
namespace {

// Linux refuses a longer argument.
constexpr size_t kSpecBytes = 120 * limits::kKiB;

absl::StatusOr<Submitted> RunSubmit(const Place& place, const std::string& commit,
                                    const std::string& branch, const std::string& spec) {
  ABSL_ASSIGN_OR_RETURN(const GitDrivers drivers,
                        UserTree({.root = place.origin, .in_git = true}).ReadDrivers());
  std::vector<std::string> environment = CurrentEnvironment();
  drivers.SwitchOff(environment);
  ABSL_ASSIGN_OR_RETURN(Pipe output, Pipe::Create());
  ABSL_ASSIGN_OR_RETURN(
      Process process,
      Process::Start({.argv = {SiblingProgram("snodo"), "submit", commit, "--into=" + branch,
                               absl::StrCat("--spec=", Head(spec, kSpecBytes)), "--json"},
                      .environment = std::move(environment),
                      .directory = place.governed,
                      .fds = {-1, output.write.get(), STDERR_FILENO}}));
  output.write = Fd();
  std::string text;
  ABSL_RETURN_IF_ERROR(ReadAll(output.read.get(), [&](std::string_view bytes) {
    text.append(bytes);
    return absl::OkStatus();
  }));
  return Submitted{process.Wait(), ParseJson(text).value_or(Json::object())};
}

}  // namespace

absl::StatusOr<Submitted> Submit(const UserTree& tree, const std::vector<std::string>& paths,
                                 const std::string& spec,
                                 const std::function<void(const std::string&)>& say) {
  const Place& place = tree.place();
  ABSL_RETURN_IF_ERROR(CheckCanSubmit(place));
  ABSL_RETURN_IF_ERROR(place.CheckNoNewRepository());
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Head head, UserRepository(place.root).ReadHead());
  const std::string branch = place.is_worktree() ? place.base_branch : head.checkout.branch();
  const std::string target = "refs/heads/" + branch;
  if (place.is_worktree()) ABSL_RETURN_IF_ERROR(SaveWorktree(tree, spec));
  ABSL_ASSIGN_OR_RETURN(const std::string commit, CommitStaged(tree, &paths, spec));
  ABSL_ASSIGN_OR_RETURN(const std::string names,
                        tree.Git({"diff", "--name-only", "--no-renames", "-z",
                                  absl::StrCat(target, "...", commit), "--"}));
  if (names.empty())
    return FailedPrecondition(
        "there is nothing to submit: the conversation has changed no file that git sees");
  const std::vector<std::string_view> parts = SplitAtNuls(names);
  const std::vector<std::string> changed(parts.begin(), parts.end());
  if (place.is_worktree()) {
    // Landing would write them to the user's tree unfiltered.
    ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> filtered, tree.Filtered(&changed));
    if (!filtered.empty())
      return FailedPrecondition(ListPaths(filtered),
                                " must go through a git filter, which is not run for the agent; "
                                "review the change, and run `snodo submit ",
                                place.branch, "`");
  }
  say(absl::StrCat("Submitting to ", branch, ": ", ListPaths(changed)));

  ABSL_ASSIGN_OR_RETURN(Submitted submitted, RunSubmit(place, commit, branch, spec));
  // What landed is a commit of the gate's making. Further work starts from it, if it came here.
  const std::string task = TextMember(submitted.payload, "task_id");
  if (place.is_worktree() && TextMember(submitted.payload, "state") == "landed" &&
      !tree.Git({"log", "--format=%H", "--fixed-strings", "--grep=" + task, "HEAD.." + target})
           .value_or("")
           .empty())
    tree.Git({"reset", "--quiet", "--keep", target}).IgnoreError();
  return submitted;
}

absl::Status CheckCanSubmit(const Place& place) {
  if (place.in_git && FindProjectRoot(place.governed)) return absl::OkStatus();
  return FailedPrecondition(
      "there is no protocol to submit to; run `snodo init` in your repository");
}

}  // namespace snodo::code
