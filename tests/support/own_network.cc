#include "tests/support/own_network.h"

#include <csignal>
#include <iostream>

#include "common/base/process.h"
#include "tests/support/paths.h"
#include "tests/support/testing.h"

namespace snodo::test {

bool EnterOwnNetwork() {
  if (!GetEnv("SNODO_TEST_IN_OWN_NETWORK").empty()) return true;
  const ::testing::TestInfo& test = *::testing::UnitTest::GetInstance()->current_test_info();
  // Bubblewrap brings loopback up. Under a /proc that it had mounted, no sandbox could mount its
  // own.
  const ProcessOutput inner = Must(RunProcess(
      {.argv = {"unshare", "--map-root-user", "--pid", "--kill-child", "--mount-proc",
                BuildFolder() / "lib/snodo/bin/bwrap", "--dev-bind", "/", "/", "--unshare-net",
                "--setenv", "SNODO_TEST_IN_OWN_NETWORK", "1",
                std::filesystem::read_symlink("/proc/self/exe"),
                absl::StrCat("--gtest_filter=", test.test_suite_name(), ".", test.name())},
       .parent_death_signal = SIGKILL}));
  EXPECT_TRUE(inner.exit_code == 0 && inner.out.find("[  PASSED  ] 1 test") != std::string::npos)
      << inner.err;
  std::cout << inner.out;
  return false;
}

}  // namespace snodo::test
