#include "cli/mcp/outbox.h"

namespace snodo::mcp {
namespace {

constexpr absl::Duration kLookForHangUp = absl::Milliseconds(100);
// Clients and proxies drop a silent connection.
constexpr absl::Duration kKeepAlive = absl::Seconds(15);

}  // namespace

void Outbox::Add(const Json& message) {
  const absl::MutexLock lock(mutex_);
  if (!message.is_null()) messages_.push_back(message);
}

void Outbox::Close(const Json& last) {
  const absl::MutexLock lock(mutex_);
  closed_ = true;
  last_ = last;
}

std::optional<Json> Outbox::AwaitSoleReply(absl::Duration patience) {
  const absl::MutexLock lock(mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(this, &Outbox::HasNews), patience);
  if (!closed_ || !messages_.empty()) return std::nullopt;
  return std::optional<Json>(std::in_place, last_);
}

void Outbox::StreamTo(const OutgoingStream& stream) {
  for (absl::Time written = absl::Now(); !stream.gone();) {
    absl::ReleasableMutexLock lock(mutex_);
    mutex_.AwaitWithTimeout(absl::Condition(this, &Outbox::HasNews), kLookForHangUp);
    std::vector<Json> messages = std::exchange(messages_, {});
    const bool closed = closed_;
    if (!last_.is_null()) messages.push_back(last_);
    lock.Release();

    std::string events = absl::Now() - written > kKeepAlive ? ":\n\n" : "";
    for (const Json& message : messages)
      absl::StrAppend(&events, "event: message\ndata: ", DumpJson(message), "\n\n");
    if (!stream.write(events) || closed) return;
    if (!events.empty()) written = absl::Now();
  }
}

}  // namespace snodo::mcp
