// The image, and the sandbox that runs commands in it, on real Podman with no network.
#include <absl/strings/match.h>

#include <csignal>

#include "tests/support/paths.h"
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

class ImageTest : public EndToEnd {
 protected:
  // Neither of the machine's own engines is in reach.
  ImageTest() {
    AddProgram("docker", "echo 'Cannot connect to the Docker daemon' >&2; exit 1");
    AddProgram("podman", "echo 'not set up' >&2; exit 1");
    machine.environment["PATH"].insert(0, (machine.root() / "bin").native() + ":");
  }

  void AddProgram(const std::string& name, const std::string& script) const {
    WriteFiles(machine.root() / "bin", {{name, "#!/bin/sh\n" + script + "\n"}});
    std::filesystem::permissions(machine.root() / "bin" / name, std::filesystem::perms::owner_all);
  }

  // With a store of its own, which holds the image `base`.
  void SetUpPodman() const {
    const std::string programs = std::filesystem::canonical(BuildFolder() / "programs");
    const std::string own = machine.root() / "engine";
    WriteFiles(own, {{"containers.conf",
                      absl::StrCat("[containers]\nnetns = 'host'\ndefault_ulimits = "
                                   "['nofile=1024:1024', 'nproc=4096:4096']\n"
                                   "[network]\nnetwork_config_dir = '",
                                   own,
                                   "/networks'\n[engine]\nruntime = 'runc'\nlock_type = 'file'\n"
                                   "cgroup_manager = 'cgroupfs'\nevents_logger = 'none'\n")},
                     {"registries.conf", "unqualified-search-registries = []\n"}});
    WriteFiles(machine.environment.at("HOME"), {{".config/containers/policy.json", R"({
      "default": [{"type": "reject"}],
      "transports": {"tarball": {"": [{"type": "insecureAcceptAnything"}]},
                     "containers-storage": {"": [{"type": "insecureAcceptAnything"}]}}})"}});
    AddProgram("podman",
               absl::StrCat("export PODMAN_IGNORE_CGROUPSV1_WARNING=1 PATH=$PATH:", programs,
                            "/bin CONTAINERS_CONF=", own,
                            "/containers.conf CONTAINERS_REGISTRIES_CONF=", own,
                            "/registries.conf\nexec unshare --net ", programs,
                            "/bin/podman --root ", own, "/store --runroot ", own, "/run --tmpdir ",
                            own, "/tmp --storage-opt overlay.skip_mount_home=true \"$@\""));
    ASSERT_THAT(Podman({"import", BuildFolder() / "debian.tar", "base"}), Exits(0));
  }

  Ran Podman(Words arguments) const {
    arguments.insert(arguments.begin(), machine.root() / "bin/podman");
    return machine.Run(arguments, machine.root());
  }

  void AwaitContainers(int count) const {
    WaitUntil(absl::StrCat(count, " containers are left"), [&] {
      return std::ranges::count(Podman({"ps", "--all", "--quiet"}).out, '\n') == count;
    });
  }
};

TEST_F(ImageTest, WithoutAnEngineNothingRunsAndTheRemedyIsNamed) {
  project.Govern({});

  for (const Words& command :
       {Words{"run", "touch x", "--sandbox", "docker"}, Words{"sandbox", "build"}}) {
    const Ran ran = project.Snodo(command);
    EXPECT_THAT(ran, Exits(1));
    EXPECT_THAT(ran.err, AllOf(HasSubstr("Cannot connect to the Docker daemon"),
                               HasSubstr("Install or start Docker or Podman")));
  }
  EXPECT_FALSE(project.Has("x"));
  EXPECT_EQ(project.Payload({"sandbox", "status"})["runtime"], nullptr);
  EXPECT_THAT(project.Snodo({"sandbox", "build", "--tag=-x"}).err,
              HasSubstr("not an image's name"));
  EXPECT_THAT(project.Snodo({"sandbox", "build", "--packages=a;b"}), Exits(2));
}

// One test, since an image is slow to build.
TEST_F(ImageTest, TheImageBuildsItsProgramsRunAndTasksAreConfinedToIt) {
  if (!Exists(BuildFolder() / "debian.tar")) GTEST_SKIP() << "needs root and debootstrap";
  ASSERT_NO_FATAL_FAILURE(SetUpPodman());
  ASSERT_THAT(
      machine.Run({"cmake", "--install", BuildFolder(), "--prefix", "installed"}, machine.root()),
      Exits(0));
  machine.snodo = {machine.root() / "installed/bin/snodo"};
  machine.environment["ANTHROPIC_API_KEY"] = kProviderKey;
  project.Govern(
      {.execution = "delivery: local_merge, max_recovery_depth: 0, prepare_command: sh setup.sh"},
      {{"setup.sh", "echo $http_proxy > $HOME/prepared"},
       {"check.sh", "cat $HOME/prepared; test -z \"$http_proxy\"; ls /sys/class/net"}});
  EXPECT_THAT(project.Snodo({"run", "touch x", "--sandbox", "docker"}).err,
              HasSubstr("snodo sandbox build"));

  ASSERT_THAT(project.Snodo({"sandbox", "build", "--base", "base"}), Exits(0));

  EXPECT_EQ(project.Payload({"sandbox", "status"})["ready"], true);
  const std::string script =
      "id -un; for p in snodo snodo-controller snodo-worker snodo-runner git; do $p --version; "
      "done; ssh -V; test -s /etc/ssl/certs/ca-certificates.crt";
  const Ran programs = Podman({"run", "--rm", "--pull=never", "--network=none", "--read-only",
                               "--cap-drop=ALL", "snodo-worker", "sh", "-ec", script});
  EXPECT_THAT(programs, Exits(0));
  EXPECT_THAT(programs.out, ::testing::MatchesRegex("snodo\n(snodo [0-9.]+\n){4}git version .*"));

  ASSERT_THAT(
      project.RunTask(
          absl::StrCat("(id -u; git log --format=%s; command -v snodo; env; touch /usr/x || ls ",
                       project.folder().native(), " || true) > seen 2>&1"),
          {"--sandbox", "docker"}),
      EndsAs("landed"));
  EXPECT_THAT(project.Read("seen"),
              AllOf(StartsWith("10001\nBy hand\n/opt/snodo/bin/snodo\n"), HasSubstr("Read-only"),
                    HasSubstr("No such file"), Not(HasSubstr(kProviderKey))));
  EXPECT_EQ(project.Events("verification_executed").back()["output_tail"],
            "http://127.0.0.1:3128\nlo\n");
  AwaitContainers(0);

  // An external coder has its proxy there too, and its renewed sign-in comes back.
  const Path home = machine.environment["HOME"];
  WriteFiles(
      home,
      {{".mine/auth", R"({"token": "old-0123456789abcdef"})"},
       {".snodo/config.yml",
        "coders: {mine: {program: bash, arguments: [coder.sh], credential_paths: [.mine/auth]}}"}});
  project.Commit({{"coder.sh",
                   "sed -i s/old/new/ ~/.mine/auth; exec 3<>/dev/tcp/127.0.0.1/3128; printf "
                   "'CONNECT 127.0.0.1:1 HTTP/1.1\r\n\r\n' >&3; cat <&3 > refused"}});
  ASSERT_THAT(project.RunTask("Work", {"--sandbox", "docker", "--coder", "mine"}),
              EndsAs("landed"));
  EXPECT_THAT(project.Read("refused"), StartsWith("HTTP/1.1 403"));
  EXPECT_THAT(Contents(home / ".mine/auth"), HasSubstr("new-"));
  AwaitContainers(0);

  Running run = project.StartSnodo({"run", "sleep 600", "--sandbox", "docker"});
  std::string container;
  WaitUntil("the coder sleeps", [&] {
    container = Podman({"ps", "--quiet"}).out.substr(0, 12);
    return !container.empty() && absl::StrContains(Podman({"top", container}).out, "sleep 600");
  });
  kill(machine.StackProcess("snodo-worker"), SIGKILL);
  WaitUntil(
      "its container is gone", [&] { return Podman({"container", "exists", container}).code == 1; },
      absl::Minutes(2));
  ASSERT_THAT(project.Snodo({"down"}), Exits(0));
  AwaitContainers(0);
}

}  // namespace
}  // namespace snodo::test
