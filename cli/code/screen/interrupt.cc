#include "cli/code/screen/interrupt.h"

#include <atomic>

namespace snodo::code {
namespace {

constexpr std::array<int, 3> kSignals = {SIGINT, SIGTERM, SIGHUP};

std::atomic<const Cancellation*> current = nullptr;
std::atomic<bool> terminating = false;

void OnSignal(int number) {
  if (number != SIGINT) terminating = true;
  if (const Cancellation* cancellation = current) cancellation->Cancel();
}

}  // namespace

Interruptible::Interruptible() : outer_(current.exchange(&cancellation_)) {
  struct sigaction action{};
  action.sa_handler = OnSignal;
  for (size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], nullptr, &previous_[i]);
    // Under nohup it stays ignored.
    if (kSignals[i] != SIGHUP || previous_[i].sa_handler != SIG_IGN)
      sigaction(kSignals[i], &action, nullptr);
  }
}

Interruptible::~Interruptible() {
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous_[i], nullptr);
  current = outer_;
}

bool IsTerminating() { return terminating; }

void LeaveSignalsToOthers() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

}  // namespace snodo::code
