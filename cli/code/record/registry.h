// The agents that are running: a file for each in `~/.sno/sessions/`, touched as its heartbeat.
#pragma once

#include <string>
#include <thread>

#include "common/base/cancellation.h"

namespace snodo::code {

// Registers a conversation for as long as it exists.
class Heartbeat {
 public:
  Heartbeat(const std::string& id, const Path& folder);
  ~Heartbeat();

 private:
  const Path path_;
  const Cancellation stop_;
  std::thread thread_;
};

// `running`; `stale`, 30 seconds after its last heartbeat; or `ended`.
std::string_view StateOf(const std::string& id);

}  // namespace snodo::code
