// snodo-controller: owns all state, decides what happens to tasks, and leases steps to workers.
#include <absl/flags/flag.h>
#include <absl/time/time.h>

#include "common/base/process.h"
#include "common/daemon/daemon.h"
#include "controller/rpc/server.h"

ABSL_FLAG(std::string, database, "", "libpq connection string of a PostgreSQL database (required)");
ABSL_FLAG(std::string, socket, "", "Path of the unix socket to listen on (required)");
ABSL_FLAG(std::string, key_dir, "",
          "Folder of the signing and sealing keys, made if absent (required)");
ABSL_FLAG(std::string, cache_dir, "", "Folder for caches, which can be thrown away (required)");
ABSL_FLAG(absl::Duration, lease, absl::Seconds(15), "How long a silent worker keeps its steps");
ABSL_FLAG(absl::Duration, exit_when_idle, absl::InfiniteDuration(),
          "Stop after this long without work");

int main(int argc, char** argv) {
  return snodo::DaemonMain(
      argc, argv, "Runs a snodo controller.", [](const snodo::Cancellation& stop) {
        const snodo::ServerOptions options{.database = absl::GetFlag(FLAGS_database),
                                           .socket = absl::GetFlag(FLAGS_socket),
                                           .key_folder = absl::GetFlag(FLAGS_key_dir),
                                           .cache_folder = absl::GetFlag(FLAGS_cache_dir),
                                           .token_secret = snodo::GetEnv("SNODO_TOKEN_SECRET"),
                                           .lease_time = absl::GetFlag(FLAGS_lease),
                                           .idle_time = absl::GetFlag(FLAGS_exit_when_idle)};
        if (options.database.empty() || options.socket.empty() || options.key_folder.empty() ||
            options.cache_folder.empty()) {
          return snodo::InvalidArgument(
              "--database, --socket, --key_dir and --cache_dir are required; see --help");
        }
        if (options.lease_time < absl::Seconds(1) || options.lease_time > absl::Hours(1)) {
          return snodo::InvalidArgument("--lease must be from 1s to 1h");
        }
        return snodo::RunServer(options, stop);
      });
}
