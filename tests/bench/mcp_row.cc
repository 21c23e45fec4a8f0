#include "tests/bench/mcp_row.h"

#include "tests/support/user_project.h"

namespace snodo::test {

Row McpStart() {
  constexpr int kRuns = 51;
  Machine machine;
  const UserProject project(machine);
  project.Init("team", {{"file", "text\n"}}, "true");
  project.Snodo({"down"});
  // The server ends with its input, so each time has its exit in it, as the baseline's has.
  const auto time = [&](const Words& arguments, std::string_view expected) {
    return Milliseconds([&] {
      const Ran ran = project.Snodo(
          arguments,
          R"({"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}})"
          "\n");
      if (!absl::StrContains(ran.out, expected)) throw std::runtime_error(ran.all());
    });
  };
  std::vector<double> ours(kRuns);
  std::vector<double> baseline(kRuns);
  for (int i = 0; i < kRuns; ++i) {
    ours[i] = time({"serve", "--mode", "producer"}, "serverInfo");
    baseline[i] = time({"--version"}, "snodo");
  }
  return {Median(ours), Median(baseline)};
}

}  // namespace snodo::test
