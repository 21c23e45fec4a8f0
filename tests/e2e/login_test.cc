// Getting in to a team server.
#include <absl/strings/escaping.h>
#include <absl/synchronization/mutex.h>
#include <sys/stat.h>

#include "common/base/text.h"
#include "tests/support/paths.h"
#include "tests/support/team.h"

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

// An OpenID provider that knows only the device flow, and refuses what RFC 8628 has it refuse.
class FakeProvider {
 public:
  std::string url() const { return http_.url(); }
  std::string certificate() const { return Contents(folder_.path() / "certificate"); }

  // The next sign-in is pending once, and then yields these claims over the usual ones.
  void WillVouch(const Json& changes) {
    const int64_t now = absl::ToUnixSeconds(absl::Now());
    Json claims = {{"iss", url()},
                   {"aud", "snodo"},
                   {"sub", "1"},
                   {"iat", now},
                   {"exp", now + 300},
                   {"email", "Ana@Example.com"},
                   {"email_verified", true}};
    claims.merge_patch(changes);
    const absl::MutexLock lock(mutex_);
    signed_ =
        Must(ParseJson(Must(RunProcess({.argv = {"node", "-e", kSigner, DumpJson(claims)}})).out));
    polls_ = changes.empty() ? 0 : 1;
  }

 private:
  ServedResponse Serve(ServedRequest request) {
    const auto reply = [](int status, const Json& body) {
      return ServedResponse{.status = status, .pieces = {DumpJson(body)}};
    };
    const absl::MutexLock lock(mutex_);
    if (request.path == "/.well-known/openid-configuration")
      return reply(200, {{"issuer", url()},
                         {"device_authorization_endpoint", url() + "/device"},
                         {"token_endpoint", url() + "/token"},
                         {"jwks_uri", url() + "/keys"}});
    if (request.path == "/keys") return reply(200, {{"keys", signed_["keys"]}});
    if (request.method != "POST" ||
        request.headers["authorization"] != "Basic " + absl::Base64Escape("snodo:s%2Fcret"))
      return reply(401, {{"error", "invalid_client"}});
    if (request.path == "/device") {
      if (request.parameters["scope"] != "openid email")
        return reply(400, {{"error", "invalid_scope"}});
      return reply(200, {{"device_code", "d+1"},
                         {"user_code", "WXYZ-1234"},
                         {"verification_uri", url() + "/enter"},
                         {"expires_in", 600},
                         {"interval", 1}});
    }
    if (request.parameters["grant_type"] != "urn:ietf:params:oauth:grant-type:device_code" ||
        request.parameters["device_code"] != "d+1" || ++polls_ > 2)
      return reply(400, {{"error", "invalid_grant"}});
    return polls_ == 1 ? reply(400, {{"error", "authorization_pending"}})
                       : reply(200, {{"access_token", "a"},
                                     {"token_type", "Bearer"},
                                     {"id_token", signed_["id_token"]}});
  }

  TempFolder folder_ = NewFolder();
  absl::Mutex mutex_;
  Json signed_;
  int polls_ = 0;
  HttpServer http_{[this](const ServedRequest& request) { return Serve(request); },
                   folder_.path() / "certificate"};
};

class LoginTest : public ::testing::Test {
 protected:
  Ran Snodo(const Words& arguments, const std::string& input = "") const {
    return machine.Run(machine.SnodoWords(arguments), machine.root(), input);
  }
  Ran Login(Words flags = {}, const std::string& input = "") const {
    flags.insert(flags.begin(), {"login", team.url(), "--ca-file", team.keys() / "tls.crt"});
    return Snodo(flags, input);
  }

  Team team;
  Machine machine;
};

TEST_F(LoginTest, ThePersonWhomTheProviderVouchesForIsSignedInAndNobodyElse) {
  EXPECT_THAT(Login().err, HasSubstr("no sign-in provider"));
  FakeProvider provider;
  const Path authorities = team.controllers[0].host.machine.root() / "authorities.pem";
  Must(WriteFile(authorities, provider.certificate()));
  for (const auto& [key, value] : Files{{"oidc.issuer", provider.url()},
                                        {"oidc.client_id", "snodo"},
                                        {"oidc.client_secret", "s/cret"}})
    team.Admin({"config", "set", key, value});
  team.Admin({"person", "add", "Ana", "--email", "ana@example.com"});
  provider.WillVouch(Json::object());

  const Ran signed_in = Login();

  EXPECT_THAT(signed_in, Exits(0));
  EXPECT_THAT(signed_in.err, HasSubstr("/enter and enter the code WXYZ-1234"));
  EXPECT_EQ(Snodo({"whoami", "--json"}).json()["name"], "ana");
  for (const auto& [claims, why] : std::vector<std::pair<Json, std::string>>{
           {{{"forged", true}}, "not valid"},
           {{{"aud", "another"}}, "not valid"},
           {{{"iss", "https://elsewhere.example"}}, "not valid"},
           {{{"exp", 1000}}, "not valid"},
           {{{"email_verified", false}}, "vouches for no email"},
           {{{"email", "stranger@example.com"}}, "has no account here"},
           {{{"sub", "2"}}, "another account"}}) {
    provider.WillVouch(claims);
    EXPECT_THAT(Login().err, HasSubstr(why)) << DumpJson(claims);
  }
  EXPECT_THAT(team.Admin({"token", "list", "ana"})["tokens"], SizeIs(1));
}

TEST_F(LoginTest, ContextsVariablesAndSigningOut) {
  team.Admin({"person", "add", "ana"});
  const std::string token = team.Admin({"token", "create", "ana"})["token"];
  EXPECT_THAT(Snodo({"login", team.url(), "--token", token}).err, HasSubstr("is not trusted"));
  EXPECT_THAT(Snodo({"login", "http://127.0.0.1:1", "--token", token}), Exits(2));
  EXPECT_THAT(Login({"--token", "snodo_wrong"}).err, HasSubstr("not one of this server's"));

  ASSERT_THAT(Login({"--token", "-", "--context", "work"}, "\xEF\xBB\xBF" + token + "\r\n"),
              Exits(0));

  struct stat status{};
  stat((machine.snodo_home() / "contexts.json").c_str(), &status);
  EXPECT_EQ(status.st_mode & 0777, 0600U);
  EXPECT_THAT(Snodo({"context", "list"}).out, HasSubstr("*  work"));
  machine.environment["SNODO_API_TOKEN"] = Contents(team.keys() / "admin.token");
  EXPECT_THAT(Snodo({"whoami"}).out, StartsWith("admin (person, administrator)"));
  machine.environment.erase("SNODO_API_TOKEN");
  Snodo({"context", "use", "local"});
  EXPECT_THAT(Snodo({"admin", "person", "list"}).err, HasSubstr("snodo login"));
  machine.environment["SNODO_SERVER"] = team.url() + "/";
  EXPECT_THAT(Snodo({"whoami"}).out, StartsWith("ana (person)"));

  EXPECT_THAT(Snodo({"logout", "work"}), Exits(0));
  EXPECT_THAT(Snodo({"whoami"}).err, HasSubstr("needs a token"));
  EXPECT_THAT(team.Connect(token).Call(&LoginStub::WhoAmI, v1::WhoAmIRequest()),
              StatusIs(StatusCode::kUnauthenticated, HasSubstr("revoked")));
  EXPECT_FALSE(Exists(machine.snodo_home() / "stack"));
}

TEST_F(LoginTest, OneCommandMakesAServerAndTheKeyFolderCanAlwaysGetBackIn) {
  team.Sql("CREATE DATABASE fresh");
  const std::string address = absl::StrCat("127.0.0.1:", FreePort());
  const Words command = {BuildFolder() / "bin/snodo-controller",
                         "--database",
                         team.DatabaseAddress("fresh"),
                         "--listen",
                         address,
                         "--key_dir",
                         "keys",
                         "--cache_dir",
                         "cache",
                         "--admin",
                         "ana"};
  const auto start_and_sign_in = [&] {
    Running controller = machine.Start(command, machine.root());
    WaitUntil("it listens", [&] { return absl::StrContains(controller.output(), "listening on"); });
    EXPECT_THAT(Snodo({"login", address, "--ca-file", "keys/tls.crt", "--token", "-"},
                      Contents(machine.root() / "keys/admin.token")),
                Exits(0));
    return controller;
  };
  {
    const Running first = start_and_sign_in();
    EXPECT_THAT(first.output(),
                Not(HasSubstr(CleanText(Contents(machine.root() / "keys/admin.token")))));
    EXPECT_THAT(Snodo({"admin", "person", "add", "ana", "--no-admin"}).err,
                HasSubstr("lock yourself out"));
    Snodo({"logout"});
  }
  Must(RemoveTree(machine.root() / "keys/admin.token"));

  const Running second = start_and_sign_in();

  EXPECT_THAT(Snodo({"admin", "token", "list", "ana"}).out,
              AllOf(HasSubstr("revoked"), HasSubstr("valid")));
}

}  // namespace
}  // namespace snodo::test
