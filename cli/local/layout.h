// Where the private local stack keeps its files.
#pragma once

#include "common/base/file.h"

namespace snodo {

struct StackLayout {
  // Touches nothing on disk.
  explicit StackLayout(const Path& home);

  // Makes the folders, and checks that no other user can enter them.
  absl::Status Create() const;

  Path controller_socket() const { return sockets / "controller.sock"; }
  // Locked by the supervisor for as long as it runs, and holds its process id.
  Path lock() const { return root / "supervisor.lock"; }
  Path log() const { return root / "stack.log"; }
  // Left by `snodo down`, so that commands already running do not start the stack again.
  Path stopped_mark() const { return root / "stopped"; }

  Path root;
  // Under /tmp if `root` is too long, or too odd, to be part of a socket's address.
  Path sockets;
};

}  // namespace snodo
