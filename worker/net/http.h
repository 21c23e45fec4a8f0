// Outgoing connections, through libcurl. They honour this process's proxy variables.
#pragma once

#include <absl/time/time.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/base/cancellation.h"

namespace snodo {

struct HttpRequest {
  std::string url;
  // `Name: value`.
  std::vector<std::string> headers;
  std::string body;
  // The longest wait for the next byte.
  absl::Duration silence;
  absl::Time deadline = absl::InfiniteFuture();
};

struct HttpResponse {
  int status = 0;
  // By lower-case name.
  std::map<std::string, std::string> headers;
  // Only the start, and only if the status is not 200.
  std::string error_body;
};

// Sends the body of a 200 response to `sink` as it arrives. Follows no redirect, so a key goes only
// where it was aimed. UNAVAILABLE if the connection fails or falls silent. Reuses connections.
absl::StatusOr<HttpResponse> HttpPost(const HttpRequest& request, const Cancellation& cancellation,
                                      const ByteSink& sink);

// A TCP connection to `host:port`.
absl::StatusOr<Fd> Connect(const std::string& authority, const Cancellation& cancellation);

// Seconds from now, or a date, as `Retry-After` gives them.
std::optional<absl::Duration> ParseRetryAfter(const std::string& value);

}  // namespace snodo
