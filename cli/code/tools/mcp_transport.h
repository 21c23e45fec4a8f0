// Carries JSON-RPC to an MCP server: a program's standard streams, or Streamable HTTP.
#pragma once

#include <absl/time/time.h>

#include <memory>

#include "cli/code/settings/settings.h"
#include "common/base/cancellation.h"
#include "common/base/json.h"

namespace snodo::code {

// Not thread-safe.
class McpTransport {
 public:
  // A program gets none of our keys, and ends with the transport or this thread. `root` is the
  // project's.
  static absl::StatusOr<std::unique_ptr<McpTransport>> Open(const McpServer& server,
                                                            const Path& root);
  virtual ~McpTransport() = default;

  // Returns the response to a request, and null for a notification.
  virtual absl::StatusOr<Json> Send(const Json& message, absl::Time deadline,
                                    const Cancellation& cancellation) = 0;
};

}  // namespace snodo::code
