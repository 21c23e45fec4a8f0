#include "controller/landing/code_host.h"

#include <absl/strings/strip.h>

#include "common/base/installation.h"

namespace snodo {

absl::StatusOr<std::unique_ptr<CodeHost>> CodeHost::Create(const v1::Remote& remote,
                                                           const v1::RemoteAccess& access,
                                                           const Cancellation& stop) {
  HttpRequest base{.headers = {absl::StrCat("User-Agent: snodo/", Version())}};
  for (std::string_view variable : access.environment()) {
    if (absl::ConsumePrefix(&variable, "SSL_CERT_FILE=")) base.authorities = variable;
  }
  switch (remote.host_kind()) {
    case v1::CODE_HOST_KIND_GITHUB:
      return MakeGitHub(remote, access.token(), std::move(base), stop);
    case v1::CODE_HOST_KIND_GITLAB:
      return MakeGitLab(remote, access.token(), std::move(base), stop);
    default:
      return FailedPrecondition(
          remote.url(),
          " is at no known code host, so it has no pull requests; if it is a GitHub or GitLab "
          "server, set `code_hosts.NAME.host` and `code_hosts.NAME.type`");
  }
}

}  // namespace snodo
