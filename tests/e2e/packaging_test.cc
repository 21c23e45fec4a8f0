// The package, the demo and the script that sets up the toolchain.
#include "common/base/digest.h"
#include "tests/support/paths.h"
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

class PackagingTest : public EndToEnd {
 protected:
  void Pack(const std::string& generators) const {
    ASSERT_THAT(
        machine.Run({"cpack", "--config", BuildFolder() / "CPackConfig.cmake", "-G", generators,
                     "-B", machine.root() / "out", "-D", "CPACK_ARCHIVE_COMPRESSION_LEVEL=1", "-D",
                     "CPACK_DEBIAN_COMPRESSION_TYPE=zstd"},
                    machine.root()),
        Exits(0));
  }
};

TEST_F(PackagingTest, TheArchiveAndTheDebRunOnABareDebian) {
  if (!Exists(BuildFolder() / "debian.tar")) GTEST_SKIP() << "it needs root and debootstrap";
  Pack("TGZ;DEB");
  const Path system = machine.root() / "system";
  WriteFiles(system, {{"protocol.yml", ScriptProtocol().Yaml()}, {"try.sh", R"(
      mkdir -p "$HOME/shop/.snodo" && cd "$HOME/shop" && git init -q
      git config user.name User && git config user.email user@example.com
      cp /protocol.yml .snodo && echo 'test -e made' >check.sh && git add . && git commit -qm Start
      trap 'snodo down' EXIT
      snodo run 'touch made' && snodo audit verify )"}});
  ASSERT_THAT(machine.Run({"tar", "xf", BuildFolder() / "debian.tar", "-C", system}, system),
              Exits(0));

  // Its dependencies wait in apt's cache.
  const Ran ran = machine.Run({BuildFolder() / "lib/snodo/bin/bwrap",
                               "--unshare-net",
                               "--unshare-pid",
                               "--cap-add",
                               "ALL",
                               "--bind",
                               system,
                               "/",
                               "--dev",
                               "/dev",
                               "--perms",
                               "1777",
                               "--tmpfs",
                               "/dev/shm",

                               "--ro-bind",
                               machine.root() / "out",
                               "/mnt",
                               "--clearenv",
                               "--setenv",
                               "PATH",
                               "/opt/bin:/usr/sbin:/usr/bin",
                               "sh",
                               "-ec",
                               R"(
      mount -t proc proc /proc
      try() { useradd -m "$1"; HOME=/home/$1 setpriv --reuid "$1" --regid "$1" --clear-groups sh -e /try.sh; }
      DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends /mnt/snodo_*.deb >/dev/null
      try first
      grep '^postgresql ' /usr/lib/snodo/licences/INDEX
      dpkg --purge snodo >/dev/null && test ! -e /usr/lib/snodo
      tar xzf /mnt/snodo-*.tar.gz -C /opt --strip-components=1
      try second)"},
                              machine.root());

  EXPECT_THAT(ran, Exits(0));
  EXPECT_THAT(ran.out, ::testing::ContainsRegex(
                           "Landed.*intact.*postgresql [0-9.]+: PostgreSQL.*Landed.*intact"));
}

TEST_F(PackagingTest, ThePackageRunsATaskWithTheCheckoutAndToolchainOutOfReach) {
  Pack("TGZ");
  ASSERT_THAT(machine.Run({"sh", "-ec",
                           "mkdir 'else where'; tar xzf out/snodo-*.tar.gz -C 'else where' "
                           "--strip-components=1; rm -r out"},
                          machine.root()),
              Exits(0));
  // The toolchain's git stands in for the system's, under another name.
  const Path toolchain = std::filesystem::canonical(BuildFolder() / "lib/snodo");
  const Path alias = machine.root() / "git";
  Must(MakeFolders(alias));
  machine.environment["PATH"] = (alias / "bin").native() + ":/usr/bin:/bin";
  machine.snodo = {toolchain / "bin/bwrap",
                   "--dev-bind",
                   "/",
                   "/",
                   "--ro-bind",
                   toolchain,
                   alias,
                   "--tmpfs",
                   toolchain,
                   "--tmpfs",
                   SourceFolder(),
                   machine.root() / "else where/bin/snodo"};
  project.Init("solo", {}, "test -e made && test ! -e " + (toolchain / "bin").native());
  project.UseModels(models);
  models.Script(CoderDoes({WriteFileAnswer("made", "x")}));

  EXPECT_THAT(project.RunTask("Make it"), EndsAs("landed"));
  EXPECT_THAT(project.Snodo({"code", "-p", "Say so", "--plan"}), Exits(0));
}

TEST_F(PackagingTest, TheDemoShowsItsThreeOutcomes) {
  const Ran demo =
      machine.Run({SourceFolder() / "scripts/demo.sh", BuildFolder() / "bin"}, machine.root());

  EXPECT_THAT(demo, Exits(0));
  EXPECT_THAT(demo.out, ::testing::ContainsRegex(
                            "Landed.*Halted \\(blocker\\).*Escalated.*Authorised.*Landed.*intact"));
}

TEST_F(PackagingTest, WithNoInstallerOneIsDownloadedAndCheckedAgainstItsChecksum) {
  const std::string installer = "#!/bin/sh\nmkdir -p \"$5\" && echo \"$*\" > \"$5/arguments\"\n";
  WriteFiles(machine.root(), {{"release/micromamba", installer},
                              {"release/micromamba.sha256", Sha256Hex("another file")},
                              {"pins", "# Pins\n\nninja=1\n"}});
  machine.environment["SNODO_MICROMAMBA_URL"] =
      "file://" + (machine.root() / "release/micromamba").native();
  const auto set_up = [&] {
    // `command` finds no installer, whatever this machine has.
    return machine.Run(
        {"bash", "-ec",
         R"(command() { false; }; . "$0"; made=$(ensure_environment pins); cat "$made/arguments")",
         SourceFolder() / "scripts/toolchain.sh"},
        machine.root());
  };

  EXPECT_THAT(set_up().err, HasSubstr("does not match its published checksum"));
  WriteFiles(machine.root(), {{"release/micromamba.sha256", Sha256Hex(installer) + "\n"}});

  EXPECT_THAT(set_up().out, HasSubstr("--channel conda-forge ninja=1"));
}

}  // namespace
}  // namespace snodo::test
