#include "worker/sandbox/sandbox.h"

#include "tests/support/http_server.h"
#include "tests/support/testing.h"

namespace snodo::test {
namespace {

class SandboxTest : public ::testing::Test {
 protected:
  v1::CommandRun Run(const std::string& script) {
    command.script = script;
    return Must(sandbox->Run(command, Cancellation()));
  }

  TempFolder folder = NewFolder();
  std::unique_ptr<Sandbox> sandbox = MakeBubblewrapSandbox(folder.path(), {});
  SandboxCommand command{.timeout = absl::Seconds(60)};
};

TEST_F(SandboxTest, GivesInputAndReturnsOutputAndTheExitCode) {
  command.input = "in\n";

  const v1::CommandRun run = Run("cat; echo err >&2; exit 7");

  EXPECT_EQ(run.output_tail(), "in\nerr\n");
  EXPECT_EQ(run.exit_code(), 7);
  EXPECT_EQ(Run("kill $$").exit_code(), 143);
}

TEST_F(SandboxTest, ShowsNoCredentialsCapabilitiesOrStrayDescriptors) {
  EXPECT_EQ(Run("ls -d /etc/shadow /etc/ssl/private /home /root /run /sys 2>/dev/null; grep CapEff "
                "/proc/self/status; ls /proc/$$/fd")
                .output_tail(),
            "CapEff:\t0000000000000000\n0\n1\n2\n");
}

TEST_F(SandboxTest, AToolchainUnderVarTmpCanBeShown) {
  const TempFolder tools = Must(TempFolder::Create("/var/tmp"));
  WriteFiles(tools.path(), {{"tool", "here"}});
  command.settings.add_mounts(tools.path().native());

  EXPECT_EQ(Run("touch /var/tmp/own && cat " + (tools.path() / "tool").native()).output_tail(),
            "here");
}

TEST_F(SandboxTest, HasItsOwnLoopbackAndNoOther) {
  const HttpServer server([](const ServedRequest&) { return ServedResponse{}; });

  EXPECT_THAT(
      Run(absl::StrCat("bash -c 'echo > /dev/tcp/127.0.0.1/", server.port(), "'")).output_tail(),
      HasSubstr("refused"));
}

TEST_F(SandboxTest, NoDescendantOutlivesTheCommand) {
  Must(MakeFolders(folder.path() / "home"));
  command.mounts = {{.target = kSandboxHome, .writable = folder.path() / "home"}};

  Run("cd; setsid flock held sh -c 'touch ready; sleep 600' >/dev/null 2>&1 & until test -e ready; "
      "do sleep 0.01; done");

  EXPECT_THAT(LockFile(folder.path() / "home/held", /*wait=*/false).status(), IsOk());
}

TEST_F(SandboxTest, TimeMemoryAndProcessesAreCapped) {
  command.settings.set_memory_megabytes(100);
  command.settings.set_max_processes(20);
  EXPECT_THAT(Run("(head -c 300000000 /dev/zero; sleep 30) | tail").stopped_by(),
              HasSubstr("memory limit of 100 MB"));
  EXPECT_THAT(Run("for i in $(seq 40); do sleep 30 & done; wait").stopped_by(),
              HasSubstr("20 processes"));

  command.timeout = absl::Milliseconds(200);
  const v1::CommandRun endless = Run("trap '' TERM; yes");
  EXPECT_TRUE(endless.timed_out());
  EXPECT_LT(endless.output_tail().size(), 20'000U);
}

TEST_F(SandboxTest, ASandboxThatFailsToStartIsAnErrorAndNotAFailedCommand) {
  command.script = "true";
  command.directory = "/nowhere";

  EXPECT_THAT(sandbox->Run(command, Cancellation()).status(),
              StatusIs(StatusCode::kFailedPrecondition, HasSubstr("/nowhere")));
}

TEST_F(SandboxTest, TheProxyTunnelsOnlyToAllowedHosts) {
  const auto greet = [](const ServedRequest&) { return ServedResponse{.pieces = {"hello"}}; };
  const HttpServer allowed(greet);
  const HttpServer other(greet);
  Proxy proxy([&] { return std::vector{absl::StrCat("127.0.0.1:", allowed.port())}; });
  command.proxy = &proxy;
  command.input = absl::StrCat("for port in ", allowed.port(), " ", other.port(),
                               R"(; do exec 3<>/dev/tcp/127.0.0.1/${https_proxy##*:}
    printf 'CONNECT 127.0.0.1:%s HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\nConnection: close\r\n\r\n' $port >&3; cat <&3; done)");

  EXPECT_THAT(
      Run("bash").output_tail(),
      ::testing::ContainsRegex("Connection established.*hello.*403 Forbidden.*allowed_hosts\n$"));
  EXPECT_THAT(proxy.refused(), ElementsAre(absl::StrCat("127.0.0.1:", other.port())));
}

TEST(AllowListTest, MatchesWholeNamesAndPorts) {
  const std::vector<std::string> entries = {"one.test", "*.two.test", "three.test:8080"};

  EXPECT_TRUE(IsHostAllowed(entries, "ONE.test", 443));
  EXPECT_TRUE(IsHostAllowed(entries, "a.two.test", 80));
  EXPECT_TRUE(IsHostAllowed(entries, "three.test", 8080));
  EXPECT_FALSE(IsHostAllowed(entries, "one.test", 22));
  EXPECT_FALSE(IsHostAllowed(entries, "nottwo.test", 443));
  EXPECT_FALSE(IsHostAllowed(entries, "one.test.other.test", 443));
  EXPECT_FALSE(IsHostAllowed(entries, "three.test", 443));
}

}  // namespace
}  // namespace snodo::test
