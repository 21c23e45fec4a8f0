#include "cli/checkout/repository.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <re2/re2.h>

#include "cli/checkout/git_command.h"
#include "common/base/text.h"

namespace snodo {

absl::StatusOr<ProcessOutput> UserRepository::Try(std::vector<std::string> arguments, int input,
                                                  const ByteSink& out) const {
  return TryGit(GitCommand(folder_, std::move(arguments)), input, out);
}

absl::StatusOr<std::string> UserRepository::Run(std::vector<std::string> arguments, int input,
                                                const ByteSink& out) const {
  return RunGit(GitCommand(folder_, std::move(arguments)), input, out);
}

absl::StatusOr<Path> UserRepository::TopLevel() const {
  absl::StatusOr<std::string> top = Run({"rev-parse", "--show-toplevel"});
  if (absl::IsFailedPrecondition(top.status())) {
    return FailedPrecondition(folder_.native(), " is not in a git repository that can be used (",
                              FirstLine(top.status().message(), 200), "); `git init` makes one");
  }
  return top;
}

absl::StatusOr<UserRepository::Head> UserRepository::ReadHead() const {
  const absl::StatusOr<std::string> answer = Run({"rev-parse", "--show-toplevel", "--show-prefix",
                                                  "HEAD", "--symbolic-full-name", "HEAD", "--"});
  if (!answer.ok()) {
    ABSL_RETURN_IF_ERROR(TopLevel().status());
    return FailedPrecondition(
        "the repository has no commit for a task to start from; make one, for example with "
        "`git add -A && git commit -m 'First commit'`");
  }
  const std::vector<std::string_view> lines = absl::StrSplit(*answer, '\n');
  if (lines.size() != 5)
    return FailedPrecondition("the repository's path has a line break in it; rename the folder");
  if (lines[2].size() != 40)
    return FailedPrecondition("the repository uses SHA-256 object ids, and snodo needs SHA-1 ones");
  std::string_view branch = lines[3];
  if (!absl::ConsumePrefix(&branch, "refs/heads/")) {
    return FailedPrecondition(
        "HEAD is detached, so there is no branch to land on; run `git switch BRANCH`, or `git "
        "switch -c NEW_BRANCH`");
  }
  Head head{.commit = std::string(lines[2])};
  head.checkout.set_path(lines[0]);
  head.checkout.set_subdirectory(absl::StripSuffix(lines[1], "/"));
  head.checkout.set_branch(branch);
  return head;
}

absl::StatusOr<UserRepository::Head> UserRepository::ReadRef(const std::string& ref) const {
  Head head;
  ABSL_ASSIGN_OR_RETURN(*head.checkout.mutable_path(), TopLevel());
  ABSL_ASSIGN_OR_RETURN(const std::string prefix, Run({"rev-parse", "--show-prefix"}));
  head.checkout.set_subdirectory(absl::StripSuffix(prefix, "/"));
  head.checkout.set_branch(ref);
  head.commit =
      Run({"rev-parse", "--verify", "--quiet", "--end-of-options", ref + "^{commit}"}).value_or("");
  if (head.commit.empty())
    return NotFound("`", ref, "` names no commit; check its spelling, or fetch it");
  return head;
}

absl::StatusOr<v1::Author> UserRepository::ReadAuthor() const {
  static const RE2 kIdentity("(.+) <(.+)> .*");
  v1::Author author;
  if (RE2::FullMatch(ToUtf8(Run({"var", "GIT_AUTHOR_IDENT"}).value_or("")), kIdentity,
                     author.mutable_name(), author.mutable_email()))
    return author;
  return FailedPrecondition(
      "git does not know who you are, and the task's commit will be yours; run "
      "`git config --global user.name NAME` and `git config --global user.email ADDRESS`");
}

absl::StatusOr<UserRepository::Branch> UserRepository::ReadBranch(const std::string& name) const {
  const std::string ref = "refs/heads/" + name;
  ABSL_ASSIGN_OR_RETURN(
      const std::string refs,
      Run({"for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", ref}));
  for (const std::string_view line : absl::StrSplit(refs, '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(' ', 2));
    if (fields.size() == 3 && fields[0] == ref) return Branch{fields[1], fields[2]};
  }
  return Branch{};
}

}  // namespace snodo
