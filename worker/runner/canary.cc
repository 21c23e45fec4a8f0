#include "worker/runner/canary.h"

#include <absl/time/clock.h>
#include <netdb.h>
#include <sys/socket.h>

#include "common/base/file.h"

namespace snodo {
namespace {

constexpr absl::Duration kPatience = absl::Seconds(5);

bool Connects(const addrinfo& address) {
  const Fd probe(socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // Long enough for a lost packet to be sent again.
  const timeval limit = absl::ToTimeval(absl::Milliseconds(1500));
  setsockopt(probe.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  return connect(probe.get(), address.ai_addr, address.ai_addrlen) == 0;
}

}  // namespace

absl::Status AwaitIsolation(const std::string& host, const std::string& port) {
  const addrinfo numeric{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), port.c_str(), &numeric, &found) != 0) {
    return InvalidArgument("cannot test the network policy against ", host,
                           "; KUBERNETES_SERVICE_HOST must be an IP address");
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> address(found, freeaddrinfo);
  for (const absl::Time start = absl::Now(); Connects(*address);
       absl::SleepFor(absl::Milliseconds(250))) {
    if (absl::Now() - start < kPatience) continue;
    return FailedPrecondition(
        "a runner pod can reach the Kubernetes API, so its network policy is not in force. Use a "
        "network plugin that enforces NetworkPolicy");
  }
  return absl::OkStatus();
}

}  // namespace snodo
