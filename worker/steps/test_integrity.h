// Finds out whether a change passes only because it has altered the tests.
#pragma once

#include <functional>
#include <string>

#include "common/git/repository.h"

namespace snodo {

// Runs the test command on `commit`, with the dependencies that `prepared_from` installs.
using TestRunner = std::function<absl::StatusOr<v1::CommandRun>(const std::string& commit,
                                                                const std::string& prepared_from)>;

// Runs the base's tests on the new code if the change alters any; with `fail_before`, also the
// change's tests on the base's code.
absl::StatusOr<v1::IntegrityRun> CheckTestIntegrity(const v1::IntegrityWork& work,
                                                    Repository& repository,
                                                    const TestRunner& run_tests);

}  // namespace snodo
