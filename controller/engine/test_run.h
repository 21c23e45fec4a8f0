// An agent's request to run some tests, as the rules of an inquiry.
#pragma once

#include "common/base/status.h"
#include "snodo/v1/task.pb.h"

namespace snodo {

// Its result says nothing of the protocol's own validators.
bool IsTestRun(const v1::Task& task);

// `rules` with one validator, which runs the tests, in place of all others. `path` is from the
// project's folder.
absl::StatusOr<v1::Rules> RulesForTestRun(v1::Rules rules, std::string_view runner,
                                          const std::string& path);

}  // namespace snodo
