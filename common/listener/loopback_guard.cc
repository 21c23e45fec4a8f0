#include "common/listener/loopback_guard.h"

#include <re2/re2.h>

#include <utility>

#include "common/base/digest.h"

namespace snodo {
namespace {

bool IsAddressedHere(const Incoming& request) {
  static const RE2 kHost(R"((?i)(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?)");
  static const RE2 kOrigin("https?://" + kHost.pattern());
  return RE2::FullMatch(request.Header("host"), kHost) &&
         (!request.headers.contains("origin") || RE2::FullMatch(request.Header("origin"), kOrigin));
}

// Compares hashes, so that the time it takes says nothing of the token.
bool Carries(const Incoming& request, const std::string& token_hash) {
  static const RE2 kBearer(R"((?i)bearer +(\S+))");
  std::string offered;
  return RE2::FullMatch(request.Header("authorization"), kBearer, &offered) &&
         Sha256Hex(offered) == token_hash;
}

}  // namespace

Listener::Handler GuardLoopback(const std::string& token, Listener::Handler handler) {
  return [token_hash = Sha256Hex(token), handler = std::move(handler)](const Incoming& request) {
    if (!IsAddressedHere(request)) {
      return Outgoing{.status = 403,
                      .content_type = "text/plain",
                      .body = "Host and Origin must be localhost, 127.0.0.1 or [::1]\n"};
    }
    if (!Carries(request, token_hash)) {
      return Outgoing{.status = 401,
                      .headers = {{"WWW-Authenticate", "Bearer"}},
                      .content_type = "text/plain",
                      .body = "Send this server's token, as `Authorization: Bearer TOKEN`\n"};
    }
    return handler(request);
  };
}

}  // namespace snodo
