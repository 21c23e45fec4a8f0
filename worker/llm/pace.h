// Slows all of a worker's calls to a provider once any of them meets its rate limit, and speeds
// them up again as calls are served.
#pragma once

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <string>

#include "snodo/v1/settings.pb.h"

namespace snodo {

// Thread-safe.
class Pace {
 public:
  // The one for an address and a key. It lasts as long as the process.
  static Pace& Of(const std::string& account);
  static Pace& Of(const v1::ModelEndpoint& endpoint, const v1::Credentials& credentials);

  // Zero if a call may start now, which uses up that turn. Otherwise how long until one may.
  absl::Duration TakeTurn(absl::Time now);
  // A call that began at `started` was told to wait.
  void NoteLimit(absl::Time started, absl::Time now, absl::Duration wait);
  void NoteServed(absl::Time now);
  absl::Time last_served() const;

 private:
  mutable absl::Mutex mutex_;
  absl::Time next_start_ = absl::InfinitePast();
  // Between one start and the next.
  absl::Duration gap_;
  absl::Time last_slowed_ = absl::InfinitePast();
  absl::Time last_served_ = absl::InfinitePast();
};

}  // namespace snodo
