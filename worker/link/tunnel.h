// Carries a socket's bytes over a stream of `Runner.Tunnel`.
#pragma once

#include <sys/socket.h>

#include <thread>

#include "common/base/file.h"
#include "worker/link/runner.pb.h"
#include "worker/sandbox/socket_pair.h"

namespace snodo {

// Returns when both directions have ended, or the stream has. SIGPIPE must be ignored.
template <typename Stream>
void CarryTunnel(const Fd& socket, Stream& stream) {
  const std::jthread outgoing([&] {
    link::Bytes bytes;
    ReadAll(socket.get(), [&](std::string_view data) {
      bytes.set_data(data);
      return stream.Write(bytes) ? absl::OkStatus() : absl::CancelledError();
    }).IgnoreError();
    stream.Write(link::Bytes());
  });
  link::Bytes bytes;
  bool open = true;
  while (open && (open = stream.Read(&bytes)) && !bytes.data().empty())
    open = WriteAll(socket.get(), bytes.data()).ok();
  shutdown(socket.get(), open ? SHUT_WR : SHUT_RDWR);
}

}  // namespace snodo
