// /metrics, /healthz and /readyz.
//
//   Listener::Start({.address = "0.0.0.0:9443", .tls = identity}, StatusPages{.metrics = render});
#pragma once

#include <functional>
#include <string>

#include "common/listener/listener.h"

namespace snodo {

// Called from several threads. Anyone who can reach the port is shown what they return.
struct StatusPages {
  // 404 for any other page.
  Outgoing operator()(const Incoming& request) const;

  // In Prometheus's text format.
  std::function<std::string()> metrics;
  // An error is a 503 with its message. Unset: always OK.
  std::function<absl::Status()> health;
  std::function<absl::Status()> readiness;
};

}  // namespace snodo
