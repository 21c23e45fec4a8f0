// Ctrl-C stops what is under way, and not the program.
#pragma once

#include <array>
#include <csignal>

#include "common/base/cancellation.h"

namespace snodo::code {

// While the latest of these exists, SIGINT, SIGTERM and SIGHUP cancel it. For the main thread.
class Interruptible {
 public:
  Interruptible();
  Interruptible(const Interruptible&) = delete;
  ~Interruptible();

  const Cancellation& cancellation() const { return cancellation_; }

 private:
  const Cancellation cancellation_;
  const Cancellation* outer_;
  std::array<struct sigaction, 3> previous_{};
};

// Whether SIGTERM or SIGHUP has come, after which the program should end.
bool IsTerminating();

// For a thread that runs in the background, so that signals wake the one that reads keys.
void LeaveSignalsToOthers();

}  // namespace snodo::code
