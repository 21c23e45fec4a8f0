#include "worker/sandbox/socket_pair.h"

#include <sys/socket.h>

#include <array>

namespace snodo {

absl::StatusOr<SocketPair> SocketPair::Create() {
  std::array<int, 2> fds;
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds.data()) != 0)
    return absl::ErrnoToStatus(errno, "cannot make a socket");
  return SocketPair{Fd(fds[0]), Fd(fds[1])};
}

}  // namespace snodo
