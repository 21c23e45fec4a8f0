// Getting in to a team server.
#include <sys/stat.h>

#include "common/base/text.h"
#include "tests/support/oidc_provider.h"
#include "tests/support/paths.h"
#include "tests/support/team.h"

namespace snodo::test {
namespace {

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
  provider.Serve(team);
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
