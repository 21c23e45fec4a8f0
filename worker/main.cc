// snodo-worker: carries out the steps that a controller leases to it.
#include <absl/flags/flag.h>

#include "common/daemon/daemon.h"
#include "worker/steps/worker.h"

ABSL_FLAG(std::string, server, "", "The controller, as unix:PATH (required)");
ABSL_FLAG(std::string, data_dir, "",
          "Folder for caches and workspaces, which can be thrown away (required)");
ABSL_FLAG(std::vector<std::string>, labels, {},
          "What this worker offers, for `execution.worker_labels`");
ABSL_FLAG(int, slots, 256, "Steps at once. Most of them only wait for a model");
ABSL_FLAG(int, check_slots, 0,
          "Test commands and linters at once. 0: as many as the cores can take");

int main(int argc, char** argv) {
  return snodo::DaemonMain(argc, argv, "Runs a snodo worker.", [](const snodo::Cancellation& stop) {
    snodo::WorkerOptions options{.server = absl::GetFlag(FLAGS_server),
                                 .data_folder = absl::GetFlag(FLAGS_data_dir),
                                 .labels = absl::GetFlag(FLAGS_labels),
                                 .slots = absl::GetFlag(FLAGS_slots),
                                 .check_slots = absl::GetFlag(FLAGS_check_slots)};
    if (options.server.empty() || options.data_folder.empty())
      return snodo::InvalidArgument("--server and --data_dir are required; see --help");
    if (options.slots < 1 || options.check_slots < 0)
      return snodo::InvalidArgument("--slots must be at least 1, and --check_slots at least 0");

    return snodo::RunWorker(options, stop);
  });
}
