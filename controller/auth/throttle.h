// Limits how often, and how many at once, each caller may call one controller.
#pragma once

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <map>
#include <string>

#include "common/base/status.h"

namespace snodo {

// Thread-safe.
class Throttle {
 public:
  // A caller may spend ten seconds' worth at once.
  struct Limit {
    double per_second = 0;
    int at_once = 0;
  };

  // RESOURCE_EXHAUSTED if the call is one too many. Otherwise call Leave when it ends.
  absl::Status Enter(const std::string& caller, const Limit& limit, absl::Time now);
  void Leave(const std::string& caller);

 private:
  struct Account {
    // When its calls so far will have been paid for.
    absl::Time paid_until = absl::InfinitePast();
    int open = 0;
  };

  absl::Mutex mutex_;
  std::map<std::string, Account> accounts_;
  absl::Time next_sweep_ = absl::InfinitePast();
};

}  // namespace snodo
