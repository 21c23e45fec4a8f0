// Signs browsers in and out.
//
// A session's secret has two halves. One is a cookie, which no script can read. The other is a key
// that the page keeps and sends as a header, which no other origin can read or send: not even
// another port of the same host, to which a browser does send the cookie.
#pragma once

#include <string>

#include "common/listener/listener.h"
#include "controller/auth/throttle.h"
#include "controller/core/backend.h"

namespace snodo {

inline constexpr absl::Duration kLinkLifetime = absl::Minutes(5);

// Thread-safe.
class Sessions {
 public:
  explicit Sessions(Backend& backend) : backend_(backend) {}

  // The code of a one-time link.
  absl::StatusOr<std::string> CreateLink(const Caller& caller);

  // The secret of the request's session, which a team server's gate takes as a token.
  absl::StatusOr<std::string> Authenticate(const Incoming& request);

  // Answers `POST /session/ACTION`, whose origin has been checked.
  absl::StatusOr<Outgoing> Serve(std::string_view action, const Incoming& request);

 private:
  // `save` stores the session under the hash that it is given.
  absl::StatusOr<Outgoing> Begin(const Incoming& request,
                                 absl::FunctionRef<absl::Status(const std::string&)> save);
  absl::StatusOr<Outgoing> Describe();
  absl::StatusOr<Outgoing> StartOidc(const Incoming& request);
  absl::StatusOr<Outgoing> FinishOidc(const Incoming& request, const Json& body);
  absl::StatusOr<Outgoing> End(const Incoming& request);

  std::string CookieName(const Incoming& request) const;
  Outgoing WithCookie(Outgoing reply, const Incoming& request, std::string_view value) const;

  Backend& backend_;
  Throttle throttle_;
};

}  // namespace snodo
