// Two sockets, connected to each other.
#pragma once

#include "common/base/file.h"

namespace snodo {

struct SocketPair {
  static absl::StatusOr<SocketPair> Create();
  Fd near;
  Fd far;
};

}  // namespace snodo
