#include "common/telemetry/status_pages.h"

namespace snodo {
namespace {

Outgoing Probe(const std::function<absl::Status()>& check) {
  const absl::Status status = check ? check() : absl::OkStatus();
  return {.status = status.ok() ? 200 : 503,
          .content_type = "text/plain",
          .body = absl::StrCat(status.ok() ? "ok" : status.message(), "\n")};
}

}  // namespace

Outgoing StatusPages::operator()(const Incoming& request) const {
  if (request.method != "GET" && request.method != "HEAD") return {.status = 404};
  if (request.path == "/healthz") return Probe(health);
  if (request.path == "/readyz") return Probe(readiness);
  if (request.path != "/metrics") return {.status = 404};
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
          .body = metrics ? metrics() : ""};
}

}  // namespace snodo
