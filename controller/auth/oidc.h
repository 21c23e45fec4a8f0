// Signs people in at an OpenID provider: a CLI by the device flow (RFC 8628), and a browser by an
// authorization code with PKCE (RFC 7636). The controller is the provider's client, so neither
// handles the client's secret or the provider's tokens.
#pragma once

#include <string>

#include "common/base/cancellation.h"
#include "common/base/json.h"
#include "common/config/config.h"

namespace snodo {

// Short, because the provider is not asked again whether the person still works here.
inline constexpr absl::Duration kSignInLifetime = absl::Hours(24 * 7);

// One browser's attempt. The last three are random.
struct CodeFlow {
  std::string redirect_uri;
  std::string state;
  std::string nonce;
  std::string verifier;
};

struct DeviceCode {
  std::string device_code;
  std::string user_code;
  std::string url;
  int interval_seconds = 5;
};

struct OidcSignIn {
  // Empty while the person has not signed in.
  std::string email;
  // Names the account for good, as an address does not.
  std::string subject;
  bool slow_down = false;
};

class OidcProvider {
 public:
  // Reads the provider's discovery document. `stop` must outlive the result.
  static absl::StatusOr<OidcProvider> Discover(const Config& config, const Cancellation& stop);

  absl::StatusOr<DeviceCode> Start() const;
  // Checks the ID token's signature, issuer, audience and times, and that its address is verified.
  absl::StatusOr<OidcSignIn> Poll(const std::string& device_code) const;

  // Where to send the browser.
  absl::StatusOr<std::string> AuthorizationUrl(const CodeFlow& flow) const;
  // Checks the same as Poll, and the nonce. `callback` has the parameters that the browser came
  // back with.
  absl::StatusOr<OidcSignIn> Redeem(const CodeFlow& flow, const Json& callback) const;

 private:
  OidcProvider(const Config& config, const Cancellation& stop);

  absl::StatusOr<Json> Call(const std::string& url, const std::string& form) const;
  absl::StatusOr<Json> Verify(const std::string& id_token) const;

  std::string issuer_;
  std::string client_id_;
  std::string client_secret_;
  const Cancellation& stop_;
  Json discovery_;
};

}  // namespace snodo
