// Serves /metrics, /healthz and /readyz over HTTPS. Keeps httplib, which is slow to compile, in one
// file.
//
//   ABSL_ASSIGN_OR_RETURN(const StatusListener listener,
//                         StatusListener::Start("0.0.0.0:9443", identity, {.metrics = render}));
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/tls/certificate.h"

namespace snodo {

// Called from several threads. Anyone who can reach the port is shown what they return.
struct StatusPages {
  // In Prometheus's text format.
  std::function<std::string()> metrics;
  // An error is a 503 with its message. Unset: always OK.
  std::function<absl::Status()> health;
  std::function<absl::Status()> readiness;
};

// Listens until it is destroyed, which waits for the pages that are being served.
class StatusListener {
 public:
  // `address` is `HOST:PORT` or `[IPV6]:PORT`. Port 0 takes a free one.
  static absl::StatusOr<StatusListener> Start(const std::string& address,
                                              const TlsIdentity& identity, StatusPages pages);
  StatusListener(StatusListener&&) noexcept;
  StatusListener& operator=(StatusListener&&) noexcept;
  ~StatusListener();

  int port() const;

 private:
  struct State;
  explicit StatusListener(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace snodo
