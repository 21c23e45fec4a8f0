// Decides how many test commands run at once. Too many would starve one another into time-outs;
// too few would keep a lane waiting on tests that only sleep.
#pragma once

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include "common/base/cancellation.h"

namespace snodo {

// Thread-safe.
class CheckGate {
 public:
  // With `slots` 0: one for each core and at least 4, and more while a core is idle.
  explicit CheckGate(int slots);

  // False if cancelled first. Otherwise call `Leave` afterwards.
  bool Enter(const Cancellation& cancellation);
  void Leave();

 private:
  const int cores_;
  const int least_;
  const int most_;
  absl::Mutex mutex_;
  absl::CondVar left_;
  int running_ = 0;
  absl::Time last_entry_;
};

}  // namespace snodo
