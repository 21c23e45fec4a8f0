// snodo-worker: carries out the steps that a controller leases to it.
#include <absl/flags/flag.h>

#include "common/base/exit.h"
#include "common/daemon/daemon.h"
#include "worker/service/worker.h"

ABSL_FLAG(std::string, server, "", "The controller, as https://HOST:PORT or unix:PATH (required)");
ABSL_FLAG(std::string, ca_file, "",
          "PEM certificates to trust the controller by, in place of the system's");
ABSL_FLAG(std::string, token_file, "",
          "File of this worker's token, read for each call. Default: SNODO_API_TOKEN");
ABSL_FLAG(std::string, data_dir, "",
          "Folder for caches and workspaces, which can be thrown away (required)");
ABSL_FLAG(std::vector<std::string>, labels, {},
          "What this worker offers, for `execution.worker_labels`");
ABSL_FLAG(int, slots, 256, "Steps at once. Most of them only wait for a model");
ABSL_FLAG(int, check_slots, 0,
          "Test commands and linters at once. 0: as many as the cores can take");
ABSL_FLAG(absl::Duration, drain_time, absl::ZeroDuration(),
          "How long running steps may go on after SIGTERM");
ABSL_FLAG(std::vector<std::string>, mounts, {},
          "Paths that a team server's commands may read, besides the toolchains on PATH");
ABSL_FLAG(std::string, sandbox, "bubblewrap", "Where commands run: bubblewrap, container or pod");
ABSL_FLAG(std::string, runner_image, "", "The image of those containers or pods");
ABSL_FLAG(std::string, runner_namespace, "", "The Kubernetes namespace of runner pods");
ABSL_FLAG(std::string, runner_settings, "",
          "JSON: runner pods' labels, resources, nodeSelector and the like");
ABSL_FLAG(int, warm_runners, 2, "Runner pods kept ready");
ABSL_FLAG(bool, test_network_policy, true, "Refuse a runner pod that can reach the Kubernetes API");
ABSL_FLAG(std::string, service_account_dir, "/var/run/secrets/kubernetes.io/serviceaccount",
          "Folder of the `token` and `ca.crt` for the Kubernetes API");
ABSL_FLAG(std::string, http_listen, "", "HOST:PORT for /metrics, /healthz and /readyz, over TLS");
ABSL_FLAG(std::string, tls_cert, "", "PEM certificate for --http_listen. Default: a new one");
ABSL_FLAG(std::string, tls_key, "", "PEM key of --tls_cert");

namespace snodo {
namespace {

absl::Status Main(const Cancellation& stop) {
  const WorkerOptions options{
      .server = absl::GetFlag(FLAGS_server),
      .ca_file = absl::GetFlag(FLAGS_ca_file),
      .token_file = absl::GetFlag(FLAGS_token_file),
      .data_folder = absl::GetFlag(FLAGS_data_dir),
      .labels = absl::GetFlag(FLAGS_labels),
      .slots = absl::GetFlag(FLAGS_slots),
      .check_slots = absl::GetFlag(FLAGS_check_slots),
      .drain_time = absl::GetFlag(FLAGS_drain_time),
      .mounts = absl::GetFlag(FLAGS_mounts),
      .sandbox = absl::GetFlag(FLAGS_sandbox),
      .runners = {.account_folder = absl::GetFlag(FLAGS_service_account_dir),
                  .pod_namespace = absl::GetFlag(FLAGS_runner_namespace),
                  .image = absl::GetFlag(FLAGS_runner_image),
                  .settings = absl::GetFlag(FLAGS_runner_settings),
                  .warm = absl::GetFlag(FLAGS_warm_runners),
                  .tests_network_policy = absl::GetFlag(FLAGS_test_network_policy)},
      .http_listen = absl::GetFlag(FLAGS_http_listen),
      .tls_certificate_file = absl::GetFlag(FLAGS_tls_cert),
      .tls_key_file = absl::GetFlag(FLAGS_tls_key)};
  if (options.server.empty() || options.data_folder.empty())
    return InvalidArgument("--server and --data_dir are required; see --help");
  if (options.slots < 1 || options.check_slots < 0)
    return InvalidArgument("--slots must be at least 1, and --check_slots at least 0");
  if (options.drain_time < absl::ZeroDuration())
    return InvalidArgument("--drain_time cannot be negative");
  if (options.tls_certificate_file.empty() != options.tls_key_file.empty())
    return InvalidArgument("--tls_cert and --tls_key go together");
  return RunWorker(options, stop);
}

}  // namespace
}  // namespace snodo

int main(int argc, char** argv) {
  snodo::ExitNow(snodo::DaemonMain(argc, argv, "Runs a snodo worker.", snodo::Main));
}
