// Writes plans as their users do, and reads back what became of them.
#pragma once

#include <string>
#include <vector>

#include "tests/support/user_project.h"

namespace snodo::test {

struct TestWave {
  // As in `1, 2`.
  std::string depends_on;
  // Specs by task id.
  Files tasks;
};

void WritePlan(const UserProject& project, const std::string& name,
               const std::vector<TestWave>& waves);

// As `status.json` has them, in order of task id.
Words StatusesInFile(const UserProject& project, const std::string& name);

}  // namespace snodo::test
