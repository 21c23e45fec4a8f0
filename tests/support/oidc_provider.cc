#include "tests/support/oidc_provider.h"

#include <absl/strings/escaping.h>

#include "common/base/digest.h"
#include "common/net/http.h"

namespace snodo::test {
namespace {

// Node's own crypto signs, so that both ends do not share one library's reading of the format.
constexpr const char* kSigner = R"(
  const crypto = require('crypto'), claims = process.argv[1];
  const pair = () => crypto.generateKeyPairSync('rsa', {modulusLength: 2048}), own = pair();
  const text = [JSON.stringify({alg: 'RS256', kid: 'k'}), claims].map(part => Buffer.from(part).toString('base64url')).join('.');
  const signature = crypto.sign('sha256', Buffer.from(text), (claims.includes('forged') ? pair() : own).privateKey);
  console.log(JSON.stringify({keys: [{...own.publicKey.export({format: 'jwk'}), kid: 'k', use: 'sig'}], id_token: text + '.' + signature.toString('base64url')}));
)";

ServedResponse Reply(const Json& body, int status = 200) {
  return {.status = status, .pieces = {DumpJson(body)}};
}

ServedResponse Refuse(const std::string& error) { return Reply({{"error", error}}, 400); }

bool Proves(const std::string& verifier, const std::string& challenge) {
  std::string digest;
  return verifier.size() >= 43 && verifier.size() <= 128 &&
         absl::HexStringToBytes(Sha256Hex(verifier), &digest) &&
         absl::WebSafeBase64Escape(digest) == challenge;
}

}  // namespace

void FakeProvider::Serve(const Team& team, const std::string& redirect_uri) {
  for (const Node& controller : team.controllers) {
    const Path authorities = controller.host.machine.root() / "authorities.pem";
    Must(WriteFile(authorities, Contents(authorities) + Contents(folder_.path() / "certificate")));
  }
  for (const auto& [key, value] :
       Files{{"oidc.issuer", url()}, {"oidc.client_id", "snodo"}, {"oidc.client_secret", "s/cret"}})
    team.Admin({"config", "set", key, value});
  const absl::MutexLock lock(mutex_);
  redirect_uri_ = redirect_uri;
}

void FakeProvider::WillVouch(const Json& changes) {
  const absl::MutexLock lock(mutex_);
  changes_ = changes;
  polls_ = changes.empty() ? 0 : 1;
}

ServedResponse FakeProvider::Authorize(std::map<std::string, std::string> asked) {
  if (asked["client_id"] != "snodo" || asked["redirect_uri"] != redirect_uri_ ||
      asked["response_type"] != "code" || asked["scope"] != "openid email" ||
      asked["code_challenge_method"] != "S256" || asked["nonce"].empty() || asked["state"].empty())
    return Refuse("invalid_request");
  const std::string code = "c+" + RandomHex(8);
  codes_[code] = asked;
  return {.status = 302,
          .headers = {{"Location", absl::StrCat(redirect_uri_, "?code=", UrlEscape(code),
                                                "&state=", UrlEscape(asked["state"]))}}};
}

ServedResponse FakeProvider::IssueToken(std::map<std::string, std::string> form) {
  const int64_t now = absl::ToUnixSeconds(absl::Now());
  Json claims = {{"iss", url()},
                 {"aud", "snodo"},
                 {"sub", "1"},
                 {"iat", now},
                 {"exp", now + 300},
                 {"email", "Ana@Example.com"},
                 {"email_verified", true}};
  if (form["grant_type"] == "authorization_code") {
    const auto asked = codes_.extract(form["code"]);
    if (!asked || form["redirect_uri"] != redirect_uri_ ||
        !Proves(form["code_verifier"], asked.mapped()["code_challenge"]))
      return Refuse("invalid_grant");
    claims["nonce"] = asked.mapped()["nonce"];
  } else if (form["grant_type"] != "urn:ietf:params:oauth:grant-type:device_code" ||
             form["device_code"] != "d+1" || ++polls_ > 2) {
    return Refuse("invalid_grant");
  } else if (polls_ == 1) {
    return Refuse("authorization_pending");
  }
  claims.merge_patch(changes_);
  const Json made =
      Must(ParseJson(Must(RunProcess({.argv = {"node", "-e", kSigner, DumpJson(claims)}})).out));
  keys_ = made["keys"];
  return Reply({{"access_token", "a"}, {"token_type", "Bearer"}, {"id_token", made["id_token"]}});
}

ServedResponse FakeProvider::Answer(ServedRequest request) {
  const absl::MutexLock lock(mutex_);
  if (request.path == "/.well-known/openid-configuration")
    return Reply({{"issuer", url()},
                  {"authorization_endpoint", url() + "/authorize?tenant=one"},
                  {"device_authorization_endpoint", url() + "/device"},
                  {"token_endpoint", url() + "/token"},
                  {"jwks_uri", url() + "/keys"}});
  if (request.path == "/keys") return Reply({{"keys", keys_}});
  if (request.path == "/authorize") return Authorize(request.parameters);
  if (request.method != "POST" ||
      request.headers["authorization"] != "Basic " + absl::Base64Escape("snodo:s%2Fcret"))
    return Reply({{"error", "invalid_client"}}, 401);
  if (request.path != "/device") return IssueToken(request.parameters);
  if (request.parameters["scope"] != "openid email") return Refuse("invalid_scope");
  return Reply({{"device_code", "d+1"},
                {"user_code", "WXYZ-1234"},
                {"verification_uri", url() + "/enter"},
                {"expires_in", 600},
                {"interval", 1}});
}

}  // namespace snodo::test
