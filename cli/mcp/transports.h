// The ways in which clients reach a Server. Each serves until the process is told to stop.
#pragma once

#include "cli/mcp/server.h"

namespace snodo::mcp {

// Also ends with standard input. From here on, nothing else in the process can read that, and what
// else is written to standard output goes to standard error.
absl::Status ServeStdio(Server& server);

struct HttpOptions {
  // The older transport, with a stream at `/sse`, in place of Streamable HTTP at `/mcp`.
  bool old_sse = false;
  // On 127.0.0.1. 0 takes a free one.
  int port = 0;
  std::string token;
  // Told the URL once it listens.
  std::function<void(const std::string&)> announce;
};
absl::Status ServeHttp(Server& server, const HttpOptions& options);

}  // namespace snodo::mcp
