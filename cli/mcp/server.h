// Takes JSON-RPC messages from any transport. Each request is answered on a thread of its own, so
// that a slow one holds up no other.
#pragma once

#include <list>

#include "cli/mcp/served_project.h"
#include "common/base/cancellation.h"
#include "common/base/limits.h"

namespace snodo::mcp {

inline constexpr size_t kMessageBytes = 8 * limits::kMiB;
inline constexpr size_t kCallsAtOnce = 200;

// Where a message came from, and where what answers it goes. Its functions are called from any
// thread.
struct Peer {
  // A cancellation names a request of the same client.
  std::string client;
  std::string connection;
  std::function<void(const Json&)> notify;
  // Called once, and last. The reply is null for a notification, and for a request that was
  // cancelled.
  std::function<void(const Json&)> finish;
};

// Thread-safe.
class Server {
 public:
  // With `verbose`, each request is logged to standard error.
  Server(ServedProject& served, bool verbose) : served_(served), verbose_(verbose) {}
  ~Server() { Drain(absl::ZeroDuration()); }

  // `message` may be a batch, or the error of reading one. Returns at once.
  void Take(const absl::StatusOr<Json>& message, const Peer& peer);
  // Cancels the requests that came over a connection that has closed.
  void HangUp(const std::string& connection);
  // Gives those under way `grace` to finish, then interrupts them and waits for their replies.
  void Drain(absl::Duration grace);

 private:
  struct Call {
    Json request;
    Peer peer;
    Cancellation interrupt;
    std::atomic<bool> unwanted = false;
  };

  void TakeBatch(const Json& batch, const Peer& peer);
  void TakeOne(const Json& message, const Peer& peer);
  void CancelIf(const std::function<bool(const Call&)>& chosen);
  void Run(std::list<Call>::iterator call);

  ServedProject& served_;
  const bool verbose_;
  absl::Mutex mutex_;
  std::list<Call> calls_;
};

}  // namespace snodo::mcp
