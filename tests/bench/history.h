// Fills a local stack with a long history, far faster than running the tasks would.
//
//   project.Init("solo", {{"README.md", "Hello\n"}}, "true");
//   project.UseModels(models);
//   StoreHistory(machine, project, models);
#pragma once

#include "tests/support/user_project.h"

namespace snodo::test {

struct HistorySize {
  int tasks = 100'000;
  int events = 1'000'000;
};

// Runs three real tasks, which land, are blocked and escalate. Then stores copies of them, spread
// over 90 days and 100 sessions, each with its own ids, spec, job, log, model calls, memory note
// and share of the validly chained events. Leaves `models` agreeable, and the CLI's own records
// current.
void StoreHistory(const Machine& machine, const UserProject& project, ModelServer& models,
                  const HistorySize& size = {});

}  // namespace snodo::test
