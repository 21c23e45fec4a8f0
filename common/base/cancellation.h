// Lets one thread tell others to stop.
#pragma once

#include <absl/time/time.h>

#include "common/base/file.h"

namespace snodo {

// Thread-safe. Once cancelled, always cancelled.
class Cancellation {
 public:
  Cancellation();

  // Safe in a signal handler.
  void Cancel() const;
  bool cancelled() const { return !Sleep(absl::ZeroDuration()); }
  // Returns false, at once, if cancelled.
  bool Sleep(absl::Duration duration) const;
  // Readable once cancelled.
  int fd() const { return event_.get(); }

 private:
  Fd event_;
};

// Cancelled by SIGINT, SIGTERM or SIGHUP, which from the first call on no longer end the process.
const Cancellation& OnTermination();

}  // namespace snodo
