#include "cli/checkout/submission.h"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <set>

#include "common/base/text.h"

namespace snodo {
namespace {

absl::StatusOr<std::string> DefaultBranch(const UserRepository& repository) {
  const std::string remote =
      repository.Run({"symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"}).value_or("");
  if (!remote.empty()) return std::string(absl::StripPrefix(remote, "refs/remotes/origin/"));
  for (const char* name : {"main", "master"}) {
    ABSL_ASSIGN_OR_RETURN(const UserRepository::Branch branch, repository.ReadBranch(name));
    if (!branch.tip.empty()) return name;
  }
  return NotFound("there is no `main` or `master` to submit to; name a branch with --into");
}

absl::Status ReadCommits(const UserRepository& repository, const std::string& tip,
                         Submission& submission) {
  ABSL_ASSIGN_OR_RETURN(const std::string log,
                        repository.Run({"rev-list", "--reverse", "--no-merges", "--encoding=UTF-8",
                                        "--no-commit-header", "--format=%aN%x00%aE%x00%B%x00",
                                        submission.source.head(), "^" + tip, "--"}));
  std::vector<std::string> fields = absl::StrSplit(log, '\0');
  for (std::string& field : fields) field = CleanText(ToUtf8(field));
  std::set<std::string> seen;
  for (size_t i = 0; i + 2 < fields.size(); i += 3) {
    absl::StrAppend(&submission.messages, fields[i + 2], "\n\n");
    if (!seen.insert(fields[i + 1]).second) continue;
    v1::Author& author = *submission.source.add_authors();
    author.set_name(fields[i]);
    author.set_email(fields[i + 1]);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<UserRepository::Head> ChooseTarget(const UserRepository& repository,
                                                  const std::string& ref, const std::string& into) {
  ABSL_ASSIGN_OR_RETURN(UserRepository::Head target,
                        into.empty() ? repository.ReadHead() : repository.ReadRef("HEAD"));
  if (!into.empty()) {
    target.checkout.set_branch(into);
  } else if (ref == "HEAD" || ref == target.checkout.branch()) {
    ABSL_ASSIGN_OR_RETURN(*target.checkout.mutable_branch(), DefaultBranch(repository));
  }
  const std::string& name = target.checkout.branch();
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Branch branch, repository.ReadBranch(name));
  if (branch.tip.empty())
    return NotFound("there is no local branch `", name, "`; name another with --into");
  target.commit = branch.tip;
  return target;
}

absl::StatusOr<ProtocolFile> ProtocolOf(const Project& project,
                                        const UserRepository::Head& target) {
  constexpr const char* kPath = ":./.snodo/protocol.yml";
  ABSL_ASSIGN_OR_RETURN(
      ProcessOutput git,
      UserRepository(project.root).Try({"cat-file", "blob", target.commit + kPath}));
  // A protocol need not be committed. A branch that adds one is blocked for touching `.snodo/`.
  if (git.exit_code != 0) return ProtocolFile::Load(project.protocol_path());
  return ProtocolFile::Parse(std::move(git.out), target.checkout.branch() + kPath);
}

absl::StatusOr<Submission> ReadSubmission(const UserRepository& repository, const std::string& ref,
                                          const UserRepository::Head& target) {
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Head head, repository.ReadRef(ref));
  const std::string& name = target.checkout.branch();
  const absl::StatusOr<std::string> shared =
      repository.Run({"merge-base", target.commit, head.commit});
  if (!shared.ok()) {
    return FailedPrecondition("`", ref, "` shares no history with `", name,
                              "`; in a shallow clone, run `git fetch --unshallow`");
  }
  if (*shared == head.commit) {
    return FailedPrecondition("`", ref, "` has no commit that `", name,
                              "` lacks; commit the work on a branch of its own, and name that");
  }
  Submission submission;
  submission.source.set_head(head.commit);
  submission.source.set_merge_base(*shared);
  ABSL_RETURN_IF_ERROR(ReadCommits(repository, target.commit, submission));
  return submission;
}

}  // namespace snodo
