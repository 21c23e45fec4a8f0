#include "worker/steps/check_gate.h"

#include <absl/time/clock.h>
#include <re2/re2.h>

#include <thread>

namespace snodo {
namespace {

constexpr int kMostWhenIdle = 32;
// Long enough for a command that has just started to show whether it needs a core.
constexpr absl::Duration kSettlingTime = absl::Milliseconds(50);

// Counts the caller too.
int RunnableThreads() {
  static const RE2 kRunnable(R"( (\d+)/)");
  int count = INT32_MAX;
  RE2::PartialMatch(ReadFile("/proc/loadavg", 1000).value_or(""), kRunnable, &count);
  return count;
}

}  // namespace

CheckGate::CheckGate(int slots)
    : cores_(static_cast<int>(std::thread::hardware_concurrency())),
      least_(slots > 0 ? slots : std::max(4, cores_)),
      most_(slots > 0 ? slots : std::max(kMostWhenIdle, cores_)) {}

bool CheckGate::Enter(const Cancellation& cancellation) {
  const absl::MutexLock lock(mutex_);
  while (running_ >= least_ && (running_ >= most_ || absl::Now() - last_entry_ < kSettlingTime ||
                                RunnableThreads() > cores_)) {
    if (cancellation.cancelled()) return false;
    left_.WaitWithTimeout(&mutex_, kSettlingTime);
  }
  ++running_;
  last_entry_ = absl::Now();
  return true;
}

void CheckGate::Leave() {
  const absl::MutexLock lock(mutex_);
  --running_;
  left_.Signal();
}

}  // namespace snodo
