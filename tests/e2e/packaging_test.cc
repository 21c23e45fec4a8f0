// The package, the demo and the script that sets up the toolchain.
#include "common/base/digest.h"
#include "tests/support/paths.h"
#include "tests/support/user_project.h"

namespace snodo::test {
namespace {

using PackagingTest = EndToEnd;

TEST_F(PackagingTest, ThePackageRunsATaskWithTheCheckoutAndToolchainOutOfReach) {
  ASSERT_THAT(machine.Run({"cpack", "--config", BuildFolder() / "CPackConfig.cmake", "-B",
                           machine.root() / "out", "-D", "CPACK_ARCHIVE_COMPRESSION_LEVEL=1"},
                          machine.root()),
              Exits(0));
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
