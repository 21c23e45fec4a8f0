// Runs a worker: dials a controller, and carries out the steps that it is leased.
#pragma once

#include <string>
#include <vector>

#include "common/base/cancellation.h"

namespace snodo {

struct WorkerOptions {
  std::string server;
  // Its name, caches and workspaces. One worker to a folder.
  Path data_folder;
  std::vector<std::string> labels;
  int slots = 0;
  int check_slots = 0;
};

// Keeps redialling. Returns when `stop` is cancelled, leaving its steps to be leased again.
absl::Status RunWorker(const WorkerOptions& options, const Cancellation& stop);

}  // namespace snodo
