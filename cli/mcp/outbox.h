// Messages on their way from the threads that answer to the one that holds an HTTP reply open.
#pragma once

#include <absl/synchronization/mutex.h>

#include "common/base/json.h"
#include "common/listener/listener.h"

namespace snodo::mcp {

// Thread-safe.
class Outbox {
 public:
  // Does nothing with null.
  void Add(const Json& message);
  // `last` may be null.
  void Close(const Json& last);

  // Waits up to `patience` for anything to happen. Returns the last message if it came with none
  // before it, which may be null.
  std::optional<Json> AwaitSoleReply(absl::Duration patience);
  // Sends messages as server-sent events, until the last or until the client leaves.
  void StreamTo(const OutgoingStream& stream);

 private:
  bool HasNews() const { return closed_ || !messages_.empty(); }

  absl::Mutex mutex_;
  std::vector<Json> messages_;
  bool closed_ = false;
  Json last_;
};

}  // namespace snodo::mcp
