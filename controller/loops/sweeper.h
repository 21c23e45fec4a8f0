// The work that only time calls for: timers, steps that have been given up, and retention.
#pragma once

#include "controller/core/backend.h"

namespace snodo {

// How long each is kept. The audit chain is kept for ever.
struct Retention {
  absl::Duration logs = absl::InfiniteDuration();
  absl::Duration packs = absl::InfiniteDuration();
};

// Returns when `stop` is cancelled, or after `idle_time` with no work and no call from a person.
void SweepUntilStopped(Backend& backend, absl::Duration idle_time, const Cancellation& stop);

// At once, and then hourly, until the backend is stopping.
void ApplyRetention(Backend& backend, const Retention& retention);

}  // namespace snodo
