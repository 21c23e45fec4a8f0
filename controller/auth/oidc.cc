#include "controller/auth/oidc.h"

#define JWT_DISABLE_PICOJSON
#include <absl/strings/escaping.h>
#include <jwt-cpp/traits/nlohmann-json/defaults.h>

#include "common/base/digest.h"
#include "common/base/text.h"
#include "common/net/http.h"

namespace snodo {
namespace {

constexpr size_t kClockSkewSeconds = 60;

absl::Status Refusal(const Json& reply) {
  return absl::PermissionDeniedError(
      absl::StrCat("the sign-in provider answered `", FirstLine(TextMember(reply, "error"), 60),
                   "` ", FirstLine(TextMember(reply, "error_description"), 300)));
}

// `claims` have been verified.
absl::StatusOr<OidcSignIn> SignInOf(const Json& claims) {
  if (TextMember(claims, "email").empty() || Member(claims, "email_verified") != true)
    return absl::PermissionDeniedError(
        "the sign-in provider's ID token vouches for no email address; have it include `email` and "
        "`email_verified`");
  return OidcSignIn{TextMember(claims, "email"),
                    absl::StrCat(TextMember(claims, "iss"), " ", TextMember(claims, "sub"))};
}

}  // namespace

OidcProvider::OidcProvider(const Config& config, const Cancellation& stop)
    : issuer_(config.Text("oidc.issuer")),
      client_id_(config.Text("oidc.client_id")),
      client_secret_(config.Text("oidc.client_secret")),
      stop_(stop) {}

absl::StatusOr<OidcProvider> OidcProvider::Discover(const Config& config,
                                                    const Cancellation& stop) {
  OidcProvider provider(config, stop);
  if (provider.issuer_.empty() || provider.client_id_.empty()) {
    return FailedPrecondition(
        "this server has no sign-in provider; ask an administrator for a token, and pass it to "
        "`snodo login URL --token -`");
  }
  ABSL_ASSIGN_OR_RETURN(provider.discovery_,
                        provider.Call(absl::StrCat(absl::StripSuffix(provider.issuer_, "/"),
                                                   "/.well-known/openid-configuration"),
                                      ""));
  if (TextMember(provider.discovery_, "issuer") != provider.issuer_)
    return FailedPrecondition("the sign-in provider calls itself `",
                              FirstLine(TextMember(provider.discovery_, "issuer"), 200),
                              "`; set `oidc.issuer` to exactly that");

  return provider;
}

// A form is posted, with the client's credentials. Errors of the protocol come back as JSON.
absl::StatusOr<Json> OidcProvider::Call(const std::string& url, const std::string& form) const {
  if (!url.starts_with("https://"))
    return FailedPrecondition("the sign-in provider's addresses must begin with https://");
  HttpRequest request{.url = url,
                      .headers = {"Accept: application/json"},
                      .silence = absl::Seconds(20),
                      .method = form.empty() ? "GET" : "POST"};
  if (!form.empty()) {
    request.headers.emplace_back("Content-Type: application/x-www-form-urlencoded");
    request.body = absl::StrCat(form, "&client_id=", UrlEscape(client_id_));
    if (!client_secret_.empty())
      request.headers.push_back(
          "Authorization: Basic " +
          absl::Base64Escape(UrlEscape(client_id_) + ":" + UrlEscape(client_secret_)));
  }
  const absl::StatusOr<HttpResponse> response = HttpFetch(request, stop_);
  if (!response.ok())
    return FailedPrecondition("the server cannot reach ", url, ": ", response.status().message());
  Json reply = ParseJson(response->body).value_or(Json());
  if (reply.is_object()) return reply;
  return FailedPrecondition(url, " gave ", response->status, " and no JSON; check `oidc.issuer`");
}

absl::StatusOr<DeviceCode> OidcProvider::Start() const {
  if (!discovery_.contains("device_authorization_endpoint"))
    return FailedPrecondition("the sign-in provider does not offer the device flow");
  ABSL_ASSIGN_OR_RETURN(
      const Json reply,
      Call(TextMember(discovery_, "device_authorization_endpoint"), "scope=openid%20email"));
  DeviceCode code{.device_code = TextMember(reply, "device_code"),
                  .user_code = TextMember(reply, "user_code"),
                  .interval_seconds = static_cast<int>(
                      std::clamp<int64_t>(IntMember(reply, "interval", 5), 1, 60))};
  // Google uses the last of these names.
  for (const char* name : {"verification_uri_complete", "verification_uri", "verification_url"}) {
    if (code.url.empty()) code.url = TextMember(reply, name);
  }
  if (code.device_code.empty()) return Refusal(reply);
  return code;
}

absl::StatusOr<Json> OidcProvider::Verify(const std::string& id_token) const {
  ABSL_ASSIGN_OR_RETURN(const Json keys, Call(TextMember(discovery_, "jwks_uri"), ""));
  try {
    const auto token = jwt::decode(id_token);
    auto verifier =
        jwt::verify().with_issuer(issuer_).with_audience(client_id_).leeway(kClockSkewSeconds);
    for (const Json& key : Member(keys, "keys")) {
      if (TextMember(key, "use") == "enc" ||
          (token.has_key_id() && TextMember(key, "kid") != token.get_key_id()))
        continue;
      if (TextMember(key, "kty") == "RSA") {
        verifier.allow_algorithm(
            jwt::algorithm::rs256(jwt::helper::create_public_key_from_rsa_components(
                TextMember(key, "n"), TextMember(key, "e"))));
      } else if (TextMember(key, "crv") == "P-256") {
        verifier.allow_algorithm(
            jwt::algorithm::es256(jwt::helper::create_public_key_from_ec_components(
                "P-256", TextMember(key, "x"), TextMember(key, "y"))));
      }
    }
    verifier.verify(token);
    if (!token.has_expires_at() || !token.has_subject())
      throw std::runtime_error("it lacks a subject or an expiry");
    return ParseJson(token.get_payload());
  } catch (const std::exception& error) {
    return absl::PermissionDeniedError(
        absl::StrCat("the sign-in provider's ID token is not valid: ", error.what()));
  }
}

absl::StatusOr<OidcSignIn> OidcProvider::Poll(const std::string& device_code) const {
  ABSL_ASSIGN_OR_RETURN(
      const Json reply,
      Call(TextMember(discovery_, "token_endpoint"),
           absl::StrCat("grant_type=", UrlEscape("urn:ietf:params:oauth:grant-type:device_code"),
                        "&device_code=", UrlEscape(device_code))));
  const std::string error = TextMember(reply, "error");
  if (error == "authorization_pending" || error == "slow_down")
    return OidcSignIn{.slow_down = error == "slow_down"};
  if (!error.empty()) return Refusal(reply);
  ABSL_ASSIGN_OR_RETURN(const Json claims, Verify(TextMember(reply, "id_token")));
  return SignInOf(claims);
}

absl::StatusOr<std::string> OidcProvider::AuthorizationUrl(const CodeFlow& flow) const {
  const std::string endpoint = TextMember(discovery_, "authorization_endpoint");
  if (!endpoint.starts_with("https://"))
    return FailedPrecondition("the sign-in provider has no authorization endpoint at https://");
  std::string challenge;
  CHECK(absl::HexStringToBytes(Sha256Hex(flow.verifier), &challenge));
  return absl::StrCat(
      endpoint, absl::StrContains(endpoint, '?') ? "&" : "?",
      "response_type=code&scope=openid%20email&client_id=", UrlEscape(client_id_),
      "&redirect_uri=", UrlEscape(flow.redirect_uri), "&state=", flow.state, "&nonce=", flow.nonce,
      "&code_challenge_method=S256&code_challenge=", absl::WebSafeBase64Escape(challenge));
}

absl::StatusOr<OidcSignIn> OidcProvider::Redeem(const CodeFlow& flow, const Json& callback) const {
  if (callback.contains("error")) return Refusal(callback);
  ABSL_ASSIGN_OR_RETURN(
      const Json reply,
      Call(TextMember(discovery_, "token_endpoint"),
           absl::StrCat(
               "grant_type=authorization_code&code=", UrlEscape(TextMember(callback, "code")),
               "&redirect_uri=", UrlEscape(flow.redirect_uri), "&code_verifier=", flow.verifier)));
  if (reply.contains("error")) return Refusal(reply);
  ABSL_ASSIGN_OR_RETURN(const Json claims, Verify(TextMember(reply, "id_token")));
  if (TextMember(claims, "nonce") != flow.nonce)
    return absl::PermissionDeniedError("the sign-in provider's ID token is for another sign-in");
  return SignInOf(claims);
}

}  // namespace snodo
