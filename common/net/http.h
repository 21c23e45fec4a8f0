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
  std::string method = "POST";
  // A file of certificate authorities to trust, in place of the system's.
  Path authorities;
};

struct HttpResponse {
  int status = 0;
  // By lower-case name.
  std::map<std::string, std::string> headers;
  // From HttpStream: only the start, and only of a failure.
  std::string body;
};

// Sends the body of a 2xx response to `sink` as it arrives. Follows no redirect, so a key goes only
// where it was aimed. UNAVAILABLE if the connection fails or falls silent. Reuses connections.
absl::StatusOr<HttpResponse> HttpStream(const HttpRequest& request,
                                        const Cancellation& cancellation, const ByteSink& sink);

// The same, keeping the body. OUT_OF_RANGE if that is longer than a message may be.
absl::StatusOr<HttpResponse> HttpFetch(const HttpRequest& request,
                                       const Cancellation& cancellation);

// For one part of a URL's path or query, or of a form.
std::string UrlEscape(std::string_view text);

// A TCP connection to `host:port`.
absl::StatusOr<Fd> Connect(const std::string& authority, const Cancellation& cancellation);

// Seconds from now, or a date, as `Retry-After` gives them.
std::optional<absl::Duration> ParseRetryAfter(const std::string& value);

}  // namespace snodo
