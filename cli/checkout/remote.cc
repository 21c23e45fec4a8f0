#include "cli/checkout/remote.h"

#include <re2/re2.h>

#include "common/config/code_hosts.h"

namespace snodo {

absl::StatusOr<v1::Remote> ReadRemote(const UserRepository& repository, const Config& config,
                                      const std::string& name, v1::RemoteAccess& access) {
  absl::StatusOr<std::string> url = repository.Run({"remote", "get-url", "--push", "--", name});
  if (!url.ok()) {
    return FailedPrecondition(
        "this repository has no remote `", name,
        "`; add it with `git remote add`, or set `execution.delivery_remote`");
  }
  if (!absl::StrContains(*url, ':') && Path(*url).is_relative()) {
    ABSL_ASSIGN_OR_RETURN(const Path top, repository.TopLevel());
    url = (top / *url).lexically_normal().native();
  }
  ABSL_ASSIGN_OR_RETURN(v1::Remote remote, DescribeRemote(config, name, *url, access));

  // What git, ssh and credential helpers read. Providers' keys are not among these.
  static const RE2 kWanted(
      "(?i)(PATH|HOME|USER|LOGNAME|DISPLAY|GITHUB_TOKEN|\\w+_PROXY|GIT_ASKPASS|(GIT_SSH|GIT_SSL_|"
      "SSH_|SSL_CERT_|GH_|"
      "GITLAB_|GCM_|XDG_|DBUS_|KRB5|AWS_|WSL|VSCODE_GIT_)\\w*)=");
  for (const std::string& variable : CurrentEnvironment()) {
    if (std::string_view rest = variable; RE2::Consume(&rest, kWanted))
      access.add_environment(variable);
  }
  const std::string settings =
      repository
          .Run({"config", "--null", "--get-regexp",
                R"(^((credential|http|ssh)\.|core\.(sshcommand|askpass)$))"})
          .value_or("");
  for (const std::string_view setting : absl::StrSplit(settings, '\0', absl::SkipEmpty())) {
    const std::vector<std::string_view> parts = absl::StrSplit(setting, absl::MaxSplits('\n', 1));
    access.add_git_config(absl::StrCat(parts[0], "=", parts.size() > 1 ? parts[1] : "true"));
  }
  return remote;
}

UserRepository::Head OnRemote(const UserRepository& repository, const std::string& name,
                              UserRepository::Head head) {
  const std::string followed = repository
                                   .Run({"for-each-ref", "--count=1",
                                         "--format=%(upstream:remotename) %(upstream:remoteref)",
                                         "refs/heads/" + head.checkout.branch()})
                                   .value_or("");
  if (std::string_view branch = followed; absl::ConsumePrefix(&branch, name + " refs/heads/"))
    head.checkout.set_branch(branch);
  head.commit = repository
                    .Run({"rev-parse", "--verify", "--quiet",
                          absl::StrCat("refs/remotes/", name, "/", head.checkout.branch())})
                    .value_or("");
  return head;
}

absl::Status RequireCommit(const UserRepository& repository, const v1::Checkout& target,
                           const std::string& commit) {
  const auto held = [&] { return repository.Run({"cat-file", "-e", commit}).ok(); };
  if (held()) return absl::OkStatus();
  if (target.has_remote()) {
    ABSL_RETURN_IF_ERROR(
        repository
            .Run({"fetch", "--quiet", "--no-write-fetch-head", "--no-recurse-submodules", "--",
                  target.remote().name(), "refs/heads/" + target.branch()})
            .status());
    if (held()) return absl::OkStatus();
  }
  return FailedPrecondition("this repository lacks ", commit,
                            ", which the work started from; fetch it first");
}

}  // namespace snodo
