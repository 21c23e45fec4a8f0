#include "controller/web/sessions.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "common/base/digest.h"
#include "controller/auth/oidc.h"
#include "controller/store/console_store.h"
#include "controller/web/replies.h"

namespace snodo {
namespace {

constexpr size_t kSecretDigits = 64;
constexpr absl::Duration kOidcTime = absl::Minutes(10);
constexpr std::string_view kHandleOwner = "console sign-in";
// For each address. Signing in needs no session, and makes the server call out.
constexpr Throttle::Limit kSignInLimit = {.per_second = 5, .at_once = 20};

std::string SecretOf(std::string_view cookie, std::string_view key) {
  return HashFields({cookie, key});
}

}  // namespace

// Consoles on one host's ports share the browser's cookies.
std::string Sessions::CookieName(const Incoming& request) const {
  return absl::StrCat(backend_.gate.team() ? "__Host-" : "", "snodo-",
                      Sha256Hex(request.Header("origin")).substr(0, 8));
}

Outgoing Sessions::WithCookie(Outgoing reply, const Incoming& request,
                              std::string_view value) const {
  reply.headers.emplace_back(
      "Set-Cookie",
      absl::StrCat(CookieName(request), "=", value, "; Path=/; HttpOnly; SameSite=Strict; Max-Age=",
                   value.empty() ? 0 : absl::ToInt64Seconds(kSignInLifetime),
                   backend_.gate.team() ? "; Secure" : ""));
  return reply;
}

absl::StatusOr<std::string> Sessions::CreateLink(const Caller& caller) {
  std::string code = RandomHex(kSecretDigits);
  ABSL_RETURN_IF_ERROR(SaveConsoleSession(*backend_.database, {.hash = Sha256Hex(code),
                                                               .token_id = caller.token.id(),
                                                               .is_link = true,
                                                               .lifetime = kLinkLifetime}));
  return code;
}

absl::StatusOr<std::string> Sessions::Authenticate(const Incoming& request) {
  const std::string prefix = CookieName(request) + "=";
  std::string cookie;
  for (std::string_view pair : absl::StrSplit(request.Header("cookie"), "; ")) {
    if (absl::ConsumePrefix(&pair, prefix)) cookie = pair;
  }
  std::string secret = SecretOf(cookie, request.Header("x-snodo-key"));
  ABSL_RETURN_IF_ERROR(CheckConsoleSession(*backend_.database, Sha256Hex(secret)));
  return secret;
}

absl::StatusOr<Outgoing> Sessions::Begin(const Incoming& request,
                                         absl::FunctionRef<absl::Status(const std::string&)> save) {
  const std::string cookie = RandomHex(kSecretDigits);
  const std::string key = RandomHex(kSecretDigits);
  ABSL_RETURN_IF_ERROR(save(Sha256Hex(SecretOf(cookie, key))));
  return WithCookie(JsonReply(DumpJson({{"key", key}})), request, cookie);
}

absl::StatusOr<Outgoing> Sessions::Describe() {
  ABSL_ASSIGN_OR_RETURN(const Config config, backend_.team.ReadSettings());
  return JsonReply(DumpJson({{"team", backend_.gate.team()}, {"oidc", config.Has("oidc.issuer")}}));
}

absl::StatusOr<Outgoing> Sessions::StartOidc(const Incoming& request) {
  ABSL_ASSIGN_OR_RETURN(const Config config, backend_.team.ReadSettings());
  ABSL_ASSIGN_OR_RETURN(const OidcProvider provider,
                        OidcProvider::Discover(config, backend_.cutting_off));
  const CodeFlow flow{.redirect_uri = request.Header("origin") + "/",
                      .state = RandomHex(kSecretDigits),
                      .nonce = RandomHex(kSecretDigits),
                      .verifier = RandomHex(kSecretDigits)};
  ABSL_ASSIGN_OR_RETURN(const std::string url, provider.AuthorizationUrl(flow));
  // The tab keeps this, sealed, so that only it can finish, and at any controller.
  const Json handle = {{"redirect_uri", flow.redirect_uri},
                       {"state", flow.state},
                       {"nonce", flow.nonce},
                       {"verifier", flow.verifier},
                       {"expiry", absl::ToUnixSeconds(absl::Now() + kOidcTime)}};
  return JsonReply(DumpJson(
      {{"url", url},
       {"handle", absl::Base64Escape(backend_.keys->Seal(DumpJson(handle), kHandleOwner))}}));
}

absl::StatusOr<Outgoing> Sessions::FinishOidc(const Incoming& request, const Json& body) {
  std::string sealed;
  absl::Base64Unescape(TextMember(body, "handle"), &sealed);
  const Json handle =
      ParseJson(backend_.keys->Unseal(sealed, kHandleOwner).value_or("")).value_or(Json());
  const CodeFlow flow{TextMember(handle, "redirect_uri"), TextMember(handle, "state"),
                      TextMember(handle, "nonce"), TextMember(handle, "verifier")};
  if (IntMember(handle, "expiry") < absl::ToUnixSeconds(absl::Now()) ||
      flow.state != TextMember(body, "state"))
    return absl::PermissionDeniedError(
        "that sign-in was not begun in this tab, or took too long; sign in again");
  ABSL_ASSIGN_OR_RETURN(const Config config, backend_.team.ReadSettings());
  ABSL_ASSIGN_OR_RETURN(const OidcProvider provider,
                        OidcProvider::Discover(config, backend_.cutting_off));
  ABSL_ASSIGN_OR_RETURN(const OidcSignIn sign_in, provider.Redeem(flow, body));
  ABSL_ASSIGN_OR_RETURN(const std::string name,
                        backend_.principals.Recognize(sign_in.email, sign_in.subject));
  return Begin(request, [&](const std::string& hash) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(
        const v1::Token token,
        backend_.principals.CreateToken(name, hash, kSignInLifetime, "(console sign-in)"));
    return SaveConsoleSession(*backend_.database,
                              {.hash = hash, .token_id = token.id(), .lifetime = kSignInLifetime});
  });
}

absl::StatusOr<Outgoing> Sessions::End(const Incoming& request) {
  ABSL_ASSIGN_OR_RETURN(const std::string secret, Authenticate(request));
  const std::string hash = Sha256Hex(secret);
  ABSL_RETURN_IF_ERROR(EndConsoleSessions(*backend_.database, hash));
  // If the secret still works, the token is the session's own, and not that of a CLI.
  if (const absl::StatusOr<Caller> own = backend_.principals.Authenticate(hash); own.ok())
    ABSL_RETURN_IF_ERROR(backend_.principals.RevokeToken(own->token.id(), own->name()));
  return WithCookie(JsonReply("{}"), request, "");
}

absl::StatusOr<Outgoing> Sessions::Serve(std::string_view action, const Incoming& request) {
  if (action == "end") return End(request);
  ABSL_RETURN_IF_ERROR(throttle_.Enter(request.peer, kSignInLimit, absl::Now()));
  const absl::Cleanup leave = [&] { throttle_.Leave(request.peer); };
  ABSL_ASSIGN_OR_RETURN(const Json body, ParseJson(request.body));
  if (action == "describe") return Describe();
  if (action == "start") return StartOidc(request);
  if (action == "finish") return FinishOidc(request, body);
  if (action != "redeem") return NotFound("the console has no such method");
  return Begin(request, [&](const std::string& hash) {
    return RedeemLink(*backend_.database, Sha256Hex(TextMember(body, "code")), hash,
                      kSignInLifetime);
  });
}

}  // namespace snodo
