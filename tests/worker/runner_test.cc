// The runner program, with bubblewrap as its container.
#include "worker/remote/runner.h"

#include <fcntl.h>
#include <grpcpp/create_channel_posix.h>

#include <csignal>

#include "common/base/process.h"
#include "tests/support/http_server.h"
#include "tests/support/paths.h"
#include "tests/support/testing.h"
#include "worker/link/tunnel.h"
#include "worker/remote/runner_pod.h"

namespace snodo::test {
namespace {

class RunnerTest : public ::testing::Test {
 protected:
  RunnerTest() {
    signal(SIGPIPE, SIG_IGN);
    const SocketPair pair = Must(SocketPair::Create());
    std::vector<std::string> argv = {BuildFolder() / "lib/snodo/bin/bwrap",
                                     "--unshare-all",
                                     "--unshare-user",
                                     "--uid",
                                     "1000",
                                     "--cap-drop",
                                     "ALL",
                                     "--as-pid-1",
                                     "--die-with-parent",
                                     "--proc",
                                     "/proc",
                                     "--dev",
                                     "/dev",
                                     "--dir",
                                     "/tmp",
                                     "--dir",
                                     "/snodo",
                                     "--ro-bind",
                                     BuildFolder() / "bin",
                                     "/opt/bin",
                                     "--ro-bind",
                                     BuildFolder() / "lib/snodo",
                                     "/opt/lib/snodo"};
    for (const char* path : {"/usr", "/bin", "/lib", "/lib64"})
      argv.insert(argv.end(), {"--ro-bind-try", path, path});
    argv.insert(argv.end(), {"/opt/bin/snodo-runner", "--stdio"});
    container = std::make_shared<Process>(Must(Process::Start(
        {.argv = argv,
         .environment = {{"PATH=/usr/bin:/bin", "IMAGE=own", "SNODO_RUNNER_KEY=hush"}},
         .fds = {pair.far.get(), pair.far.get(), STDERR_FILENO}})));
    const int link = dup(pair.near.get());
    fcntl(link, F_SETFL, O_NONBLOCK);
    runner.emplace(
        grpc::CreateCustomInsecureChannelFromFd("runner", link, RunnerChannelArguments()),
        container);
    Must(runner->Greet({}, absl::Now() + absl::Minutes(1), cancellation));
  }

  v1::CommandRun Run(const std::string& script) {
    command.script = script;
    return Must(runner->Run(command, cancellation));
  }

  TempFolder folder = NewFolder();
  Cancellation cancellation;
  std::shared_ptr<Process> container;
  std::optional<Runner> runner;
  SandboxCommand command{.directory = kSandboxWorkspace,
                         .mounts = {{.target = kSandboxWorkspace, .writable = folder.path()}},
                         .timeout = absl::Seconds(60)};
};

TEST_F(RunnerTest, OutputStreamsAndTheProxyServesItsOwnAddressAndSilenceStopsTheCommand) {
  std::string output;
  Proxy proxy([] { return std::vector<std::string>(); },
              [](const Fd& client, const Cancellation&) {
                ReadAll(client.get(), [](std::string_view) {
                  return absl::CancelledError();
                }).IgnoreError();
                WriteAll(client.get(), "served").IgnoreError();
              });
  command.proxy = &proxy;
  command.on_output = [&](std::string_view bytes) { output += bytes; };
  command.silence = absl::Seconds(2);

  const v1::CommandRun run = Run(
      R"(bash -c 'exec 3<>/dev/tcp/127.0.0.1/3128; printf "GET / HTTP/1.1\r\n\r\n" >&3; cat <&3'; seq 20000; touch left; sleep 600)");

  EXPECT_THAT(output, AllOf(StartsWith("served1\n"), HasSubstr("\n10000\n")));
  EXPECT_TRUE(run.timed_out());
  EXPECT_THAT(run.stopped_by(), HasSubstr("silence"));
  EXPECT_TRUE(Exists(folder.path() / "left"));
}

TEST_F(RunnerTest, FilesChangedOnEitherSideAppearOnTheOther) {
  WriteFiles(folder.path(), {{"a/b", "1"}, {"gone", ""}, {"big", std::string(3'000'000, 'x')}});
  command.input = "in";

  const v1::CommandRun first =
      Run("cat - a/b; wc -c <big; rm -r a gone; printf 2 >a; ln -s /etc etc; mkfifo pipe; "
          "mkdir d; printf 3 >d/locked; chmod 0 d/locked d; exit 7");
  EXPECT_EQ(first.output_tail(), "in13000000\n");
  EXPECT_EQ(first.exit_code(), 7);
  EXPECT_THAT(Must(ListFolder(folder.path())), ElementsAre("a", "big", "d", "etc"));
  EXPECT_EQ(Contents(folder.path() / "a") + Contents(folder.path() / "d/locked"), "23");

  for (int i = 0; i < 10; ++i) {
    WriteFiles(folder.path(), {{"a", absl::StrCat(i)}});
    EXPECT_EQ(Run("cat a; printf x | dd of=a conv=notrunc status=none").output_tail(),
              absl::StrCat(i));
    EXPECT_EQ(Contents(folder.path() / "a"), "x");
  }
}

TEST_F(RunnerTest, ACommandHasTheImagesVariablesAndNoHoldOnTheRunner) {
  command.settings.add_environment("PATH=/the/callers/bin");
  command.settings.add_environment("TZ=UTC");

  EXPECT_EQ(Run("echo $IMAGE $PATH $TZ $SNODO_RUNNER_KEY; kill -9 1; kill 1; "
                "cat /proc/1/environ 2>/dev/null; ls /proc/$$/fd")
                .output_tail(),
            "own /usr/bin:/bin UTC\n0\n1\n2\n");
  EXPECT_EQ(Run("kill $$").exit_code(), 143);
}

TEST_F(RunnerTest, NoProcessOrTemporaryFileOutlivesItsCommand) {
  Run("setsid flock held sh -c 'touch /tmp/ready; sleep 600' >/dev/null 2>&1 & "
      "until test -e /tmp/ready; do sleep 0.01; done");

  EXPECT_EQ(Run("flock --nonblock held echo free; ls /tmp").output_tail(), "free\n");
}

TEST_F(RunnerTest, TimeMemoryProcessesAndOutputAreCapped) {
  command.settings.set_memory_megabytes(100);
  command.settings.set_max_processes(20);
  EXPECT_THAT(Run("(head -c 300000000 /dev/zero; sleep 30) | tail").stopped_by(),
              HasSubstr("100 MB"));
  EXPECT_THAT(Run("for i in $(seq 40); do sleep 30 & done; wait").stopped_by(),
              HasSubstr("20 processes"));
  EXPECT_EQ(Run("for i in $(seq 40); do (true &); sleep 0.02; done").stopped_by(), "");

  command.timeout = absl::Milliseconds(200);
  const v1::CommandRun endless = Run("yes");
  EXPECT_TRUE(endless.timed_out());
  EXPECT_LT(endless.output_tail().size(), 20'000U);
}

TEST_F(RunnerTest, TheProxyCarriesManyConnectionsToAllowedHostsOnly) {
  const HttpServer allowed(
      [](const ServedRequest&) { return ServedResponse{.pieces = {std::string(1'000'000, '~')}}; });
  Proxy proxy([&] { return std::vector{absl::StrCat("127.0.0.1:", allowed.port())}; });
  command.proxy = &proxy;
  command.input = absl::StrCat(R"(get() { exec 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}
      printf 'GET http://%s/ HTTP/1.1\r\n\r\n' $1 >&3; cat <&3; }
    for i in $(seq 20); do get 127.0.0.1:)",
                               allowed.port(), R"( >$i & done; wait
    cat * | tr -cd '~' | wc -c; get other.test | head -1; exec 4<>/dev/tcp/127.0.0.1/3128)");

  EXPECT_EQ(Run("bash").output_tail(),
            "20000000\nHTTP/1.1 403 Forbidden (snodo: other.test:80 is not in "
            "sandbox.allowed_hosts)\r\n");

  command.proxy = nullptr;
  EXPECT_THAT(Run("bash -c 'echo >/dev/tcp/127.0.0.1/3128'").output_tail(), HasSubstr("refused"));
}

TEST_F(RunnerTest, ReportsTheFilesThatACommandRead) {
  WriteFiles(folder.path(), {{"a/read", ""}, {"a/unread", ""}});
  Inputs reads;
  command.reads = &reads;

  Run("cat a/read");

  EXPECT_THAT(reads, ElementsAre("a/read"));
}

TEST_F(RunnerTest, ALostRunnerIsAnErrorAndNotAFailedCommand) {
  command.script = "sleep 60";
  const std::jthread eviction([&] {
    absl::SleepFor(absl::Milliseconds(300));
    container->Signal(SIGKILL);
  });

  EXPECT_THAT(runner->Run(command, cancellation).status(),
              StatusIs(StatusCode::kFailedPrecondition, HasSubstr("lost the runner")));
}

TEST_F(RunnerTest, CancellingStopsTheWaitAndLettingGoEndsTheRunner) {
  command.script = "sleep 600";
  const std::jthread canceller([&] {
    absl::SleepFor(absl::Milliseconds(300));
    cancellation.Cancel();
  });

  EXPECT_THAT(runner->Run(command, cancellation).status(), StatusIs(StatusCode::kCancelled));
  runner.reset();
  EXPECT_EQ(container->Wait(absl::Seconds(30)), 0);
}

TEST(RunnerProgramTest, RefusesToStartOutsideAContainer) {
  const ProcessOutput ran =
      Must(RunProcess({.argv = {BuildFolder() / "bin/snodo-runner", "--stdio"}}));

  EXPECT_EQ(ran.exit_code, 1);
  EXPECT_THAT(ran.err, HasSubstr("must be process 1"));
}

TEST(RunnerPodSettingsTest, CannotWeakenThePod) {
  EXPECT_THAT(RunnerPod::ParseSettings(R"({"nodeSelector": {"a": "b"}})").status(), IsOk());
  for (const char* text :
       {R"({"hostNetwork": true})", R"({"volumes": []})", R"({"labels": 1})", "[]"})
    EXPECT_THAT(RunnerPod::ParseSettings(text).status(), StatusIs(StatusCode::kInvalidArgument))
        << text;
}

// What a runner that has been taken over might send.
class MirrorTest : public ::testing::Test {
 protected:
  using Change = link::FileChange;
  struct Sent {
    Change::Kind kind;
    std::string path;
    std::string data;
  };

  absl::Status Receive(const std::vector<Sent>& changes) const {
    Must(MakeFolders(inside));
    link::FileChanges batch;
    for (const Sent& sent : changes) {
      Change& change = *batch.add_changes();
      change.set_kind(sent.kind);
      change.set_path(sent.path);
      change.set_data(sent.data);
    }
    return Mirror(inside, "workspace", {.entries = 10, .bytes = 1000})
        .Receive([&, first = true](link::FileChanges& read) mutable {
          read = batch;
          return std::exchange(first, false);
        });
  }

  TempFolder folder = NewFolder();
  Path inside = folder.path() / "inside";
  Path outside = folder.path() / "outside";
};

TEST_F(MirrorTest, NothingOutsideTheFolderIsWrittenOrRemoved) {
  WriteFiles(outside, {{"kept", "kept"}});
  const Sent link{Change::KIND_LINK, "a", outside};

  for (const Change::Kind kind : {Change::KIND_FILE, Change::KIND_REMOVED}) {
    for (const std::string& path :
         std::vector<std::string>{"../outside/kept", outside / "kept", "a/kept", "", ".", "..",
                                  std::string("..\0", 3)}) {
      EXPECT_THAT(Receive({{Change::KIND_FOLDER, "a"}, link, {kind, path, "x"}}),
                  StatusIs(StatusCode::kInvalidArgument))
          << path;
    }
  }
  EXPECT_THAT(Receive({{Change::KIND_FOLDER, "a"},
                       {Change::KIND_FOLDER, "a/b"},
                       {Change::KIND_LINK, "a", outside},
                       {Change::KIND_FILE, "a/b/c"}}),
              StatusIs(StatusCode::kInvalidArgument));
  EXPECT_THAT(Receive({{Change::KIND_LINK, "f", outside / "kept"}, {Change::KIND_MORE, "", "x"}}),
              Not(IsOk()));
  EXPECT_THAT(Receive({{Change::KIND_FILE, "f", "x"}}), IsOk());

  EXPECT_THAT(Must(ListFolder(outside)), ElementsAre("kept"));
  EXPECT_EQ(Contents(outside / "kept"), "kept");
}

TEST_F(MirrorTest, TheFolderCannotGrowPastItsLimitsInAnyNumberOfRounds) {
  EXPECT_THAT(Receive({{Change::KIND_FILE, "one", std::string(600, 'x')}}), IsOk());
  EXPECT_THAT(Receive({{Change::KIND_FILE, "two", std::string(600, 'x')}}),
              StatusIs(StatusCode::kOutOfRange));
  EXPECT_THAT(Receive(std::vector<Sent>(11, {Change::KIND_FOLDER, "d"})),
              StatusIs(StatusCode::kOutOfRange));
}

}  // namespace
}  // namespace snodo::test
