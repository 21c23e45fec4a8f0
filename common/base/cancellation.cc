#include "common/base/cancellation.h"

#include <absl/log/check.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <csignal>

namespace snodo {

Cancellation::Cancellation() : event_(eventfd(0, EFD_CLOEXEC)) { PCHECK(event_.is_open()); }

void Cancellation::Cancel() const { eventfd_write(event_.get(), 1); }

bool Cancellation::Sleep(absl::Duration duration) const {
  pollfd event{.fd = event_.get(), .events = POLLIN};
  const timespec timeout = absl::ToTimespec(duration);
  const bool forever = duration == absl::InfiniteDuration();
  return TEMP_FAILURE_RETRY(ppoll(&event, 1, forever ? nullptr : &timeout, nullptr)) == 0;
}

const Cancellation& OnTermination() {
  static const Cancellation* const kTermination = new Cancellation;
  struct sigaction action{};
  action.sa_handler = [](int) { kTermination->Cancel(); };
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Unless we run under nohup.
  if (struct sigaction hangup{};
      sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler == SIG_DFL)
    sigaction(SIGHUP, &action, nullptr);
  return *kTermination;
}

}  // namespace snodo
