#include "cli/mcp/work_branch.h"

#include "common/base/text.h"

namespace snodo::mcp {
namespace {

constexpr std::string_view kTarget = "snodoTarget";
constexpr std::string_view kPushed = "snodoPushed";

std::string Setting(const std::string& name, std::string_view key) {
  return absl::StrCat("branch.", name, ".", key);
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

absl::Status WorkBranches::Enter(const std::string& name) const {
  // git would read a name such as `@{-1}` as another.
  if (repository_.Run({"check-ref-format", "--branch", name}).value_or("") != name)
    return InvalidArgument("`", PrintablePath(name), "` cannot name a branch");
  if (!TargetOf(name).empty())
    return repository_.Run({"switch", "--quiet", "--no-guess", name}).status();
  ABSL_ASSIGN_OR_RETURN(const std::string taken,
                        repository_.Run({"for-each-ref", "--count=1", "refs/heads/" + name,
                                         "refs/remotes/*/" + name}));
  if (!taken.empty())
    return absl::AlreadyExistsError("there is a branch `" + name +
                                    "` already; choose another name");
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Head head, repository_.ReadHead());
  ABSL_RETURN_IF_ERROR(
      repository_.Run({"switch", "--quiet", "--no-track", "--create", name}).status());
  return SetMark(name, kTarget, head.checkout.branch());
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

absl::StatusOr<std::string> WorkBranches::Delete(const std::string& name) const {
  ABSL_ASSIGN_OR_RETURN(const UserRepository::Branch branch, repository_.ReadBranch(name));
  if (repository_.Run({"branch", "--show-current"}).value_or("") == name)
    ABSL_RETURN_IF_ERROR(
        repository_.Run({"switch", "--quiet", "--no-guess", TargetOf(name)}).status());
  ABSL_RETURN_IF_ERROR(
      repository_.Run({"branch", "--quiet", "--delete", "--force", "--", name}).status());
  return branch.tip;
}

}  // namespace snodo::mcp
