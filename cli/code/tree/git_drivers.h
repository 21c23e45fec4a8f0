// The filters and merge drivers of the user's git configuration. Git starts them in the tree and
// outside the sandbox, where they may load what the agent wrote, so our git calls switch them off.
// Git LFS stays on as it installs itself, since it runs nothing of the tree's.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace snodo::code {

struct GitDrivers {
  // From what `git config --list -z` prints.
  static GitDrivers Parse(std::string_view configuration);

  // Makes git, under `environment`, pass files through unfiltered, and report a conflict where it
  // needs a merge driver.
  void SwitchOff(std::vector<std::string>& environment) const;

  std::set<std::string> filters;
  std::set<std::string> mergers;
};

}  // namespace snodo::code
