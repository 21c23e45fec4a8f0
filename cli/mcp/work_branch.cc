#include "cli/mcp/work_branch.h"

#include "common/base/text.h"

namespace snodo::mcp {
namespace {

constexpr std::string_view kTarget = "snodoTarget";
constexpr std::string_view kPushed = "snodoPushed";

std::string Setting(const std::string& name, std::string_view key) {
  return absl::StrCat("branch.", name, ".", key);
}

// Text that is the same for two refs if `file` would read the same with either checked out.
absl::StatusOr<std::string> VersionOf(const UserRepository& repository, const std::string& ref,
                                      const Path& file) {
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Head head, repository.ReadRef(ref));
  const Path top = head.checkout.path();
  std::string names;
  // git follows only the links that it tracks.
  std::error_code absent;
  for (const Path& path : {file, weakly_canonical(file, absent)}) {
    if (IsWithin(path, top))
      absl::StrAppend(&names, head.commit, ":", path.lexically_relative(top).native(), "\n");
  }
  ABSL_ASSIGN_OR_RETURN(const Fd input, MemoryFile(names));
  ABSL_ASSIGN_OR_RETURN(
      const std::string found,
      repository.Run({"cat-file", "--batch-check", "--follow-symlinks"}, input.get()));
  // It repeats a name that it does not find.
  return absl::StrReplaceAll(found, {{head.commit, ""}});
}

}  // namespace

std::string WorkBranches::Mark(const std::string& name, std::string_view key) const {
  return repository_.Run({"config", "--local", "--get", Setting(name, key)}).value_or("");
}

absl::Status WorkBranches::SetMark(const std::string& name, std::string_view key,
                                   const std::string& value) const {
  return repository_.Run({"config", "--local", Setting(name, key), value}).status();
}

std::string WorkBranches::TargetOf(const std::string& name) const {
  // The mark follows a branch that is renamed to take its target's place.
  std::string target = Mark(name, kTarget);
  return target == name ? "" : target;
}

absl::Status WorkBranches::CheckNameIsFree(const std::string& name) const {
  ABSL_ASSIGN_OR_RETURN(const std::string taken,
                        repository_.Run({"for-each-ref", "--count=1", "refs/heads/" + name,
                                         "refs/remotes/*/" + name}));
  if (!taken.empty() || repository_.Run({"rev-parse", "--verify", "--quiet", name}).ok())
    return absl::AlreadyExistsError("`" + name +
                                    "` names a branch, tag or commit already; choose another name");
  // A later fetch could bring a ref that such a name would hide.
  ABSL_ASSIGN_OR_RETURN(const std::string remotes, repository_.Run({"remote"}));
  std::vector<std::string> reserved = absl::StrSplit(remotes, '\n', absl::SkipEmpty());
  reserved.insert(reserved.end(), {"refs", "heads", "tags", "remotes"});
  for (const std::string& start : reserved) {
    if ((name + "/").starts_with(start + "/"))
      return InvalidArgument("git reads names that begin with `", PrintablePath(start),
                             "` as those of other refs; choose another name");
  }
  return absl::OkStatus();
}

absl::Status WorkBranches::Switch(const std::string& name, const Path& protocol) const {
  if (!TargetOf(name).empty()) {
    ABSL_ASSIGN_OR_RETURN(const std::string here, VersionOf(repository_, "HEAD", protocol));
    ABSL_ASSIGN_OR_RETURN(const std::string there,
                          VersionOf(repository_, "refs/heads/" + name, protocol));
    if (here != there)
      return FailedPrecondition("the work branch `", name,
                                "` holds another protocol, so only a person switches to it");
  }
  return repository_.Run({"switch", "--quiet", "--no-guess", name}).status();
}

absl::Status WorkBranches::Enter(const std::string& name, const Path& protocol) const {
  // git would read a name such as `@{-1}` as another.
  if (repository_.Run({"check-ref-format", "--branch", name}).value_or("") != name)
    return InvalidArgument("`", PrintablePath(name), "` cannot name a branch");
  if (!TargetOf(name).empty()) return Switch(name, protocol);
  ABSL_RETURN_IF_ERROR(CheckNameIsFree(name));
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Head head, repository_.ReadHead());
  ABSL_RETURN_IF_ERROR(
      repository_.Run({"switch", "--quiet", "--no-track", "--create", name}).status());
  return SetMark(name, kTarget, head.checkout.branch());
}

absl::Status WorkBranches::Advance(const std::string& name, const std::string& from,
                                   const std::string& to) const {
  return repository_
      .Run({"update-ref", "--no-deref", "-m", "snodo", "refs/heads/" + name, to, from})
      .status();
}

absl::Status WorkBranches::Push(const std::string& name, const std::string& remote) const {
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Head head, repository_.ReadRef("refs/heads/" + name));
  ABSL_RETURN_IF_ERROR(
      repository_
          .Run({"push", "--quiet", "--no-follow-tags", "--recurse-submodules=no",
                absl::StrCat("--force-with-lease=refs/heads/", name, ":", Mark(name, kPushed)),
                "--", remote, absl::StrCat(head.commit, ":refs/heads/", name)})
          .status());
  return SetMark(name, kPushed, head.commit);
}

absl::StatusOr<std::string> WorkBranches::Delete(const std::string& name,
                                                 const Path& protocol) const {
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Branch branch, repository_.ReadBranch(name));
  if (repository_.Run({"branch", "--show-current"}).value_or("") == name)
    ABSL_RETURN_IF_ERROR(Switch(TargetOf(name), protocol));
  ABSL_RETURN_IF_ERROR(
      repository_.Run({"branch", "--quiet", "--delete", "--force", "--", name}).status());
  return branch.tip;
}

}  // namespace snodo::mcp
