// snodo-controller: owns all state, decides what happens to tasks, and leases steps to workers.
#include <absl/flags/flag.h>
#include <unistd.h>

#include <array>

#include "common/base/exit.h"
#include "common/base/limits.h"
#include "common/base/process.h"
#include "common/daemon/daemon.h"
#include "controller/rpc/server.h"

ABSL_FLAG(std::string, database, "",
          "libpq connection string of a PostgreSQL database; or set SNODO_DATABASE");
ABSL_FLAG(std::string, listen, "",
          "HOST:PORT of a team server, where every call needs TLS and a token");
ABSL_FLAG(std::string, socket, "",
          "In place of --listen: a unix socket, whose callers are trusted fully");
ABSL_FLAG(
    std::string, http_listen, "",
    "With --listen: HOST:PORT for the web console, /metrics, /healthz and /readyz, over HTTPS");
ABSL_FLAG(
    std::string, console_listen, "",
    "With --listen: HOST:PORT for the web console alone, which --http_listen then leaves out");
ABSL_FLAG(
    std::string, console_file, "",
    "With --socket: a file for the URL of the web console, which listens on loopback once asked");
ABSL_FLAG(std::string, key_dir, "",
          "Folder of the keys, certificate and first tokens, made if absent (required)");
ABSL_FLAG(std::string, cache_dir, "", "Folder for caches, which can be thrown away (required)");
ABSL_FLAG(bool, make_keys, false, "Only fill --key_dir, and exit");
ABSL_FLAG(
    std::vector<std::string>, hostnames, {},
    "Names and addresses for a new certificate; by default this machine's name and localhost");
ABSL_FLAG(std::string, tls_cert, "",
          "A certificate chain in PEM, in place of the one in --key_dir");
ABSL_FLAG(std::string, tls_key, "", "Its key");
ABSL_FLAG(std::string, admin, "admin", "The name of the first administrator");
ABSL_FLAG(absl::Duration, lease, absl::Seconds(15), "How long a silent worker keeps its steps");
ABSL_FLAG(absl::Duration, drain_time, absl::Seconds(5),
          "On SIGTERM, how long calls and pushes that are under way get to finish");
ABSL_FLAG(absl::Duration, exit_when_idle, absl::InfiniteDuration(),
          "Stop after this long without work");
ABSL_FLAG(absl::Duration, keep_logs, absl::InfiniteDuration(),
          "Drop tasks' log lines after this long, such as 2160h");
ABSL_FLAG(absl::Duration, keep_packs, absl::InfiniteDuration(),
          "Drop commits that nothing needs any more after this long");
ABSL_FLAG(double, calls_per_second, 200, "For each person or agent");
ABSL_FLAG(int, tasks_at_work, 1000, "For each person or agent");
ABSL_FLAG(size_t, upload_mb, snodo::limits::kPackBytes / snodo::limits::kMiB,
          "The largest upload of commits");

namespace snodo {
namespace {

std::vector<std::string> Hostnames() {
  std::vector<std::string> names = absl::GetFlag(FLAGS_hostnames);
  if (!names.empty()) return names;
  std::array<char, 256> own{};
  gethostname(own.data(), own.size() - 1);
  return {own.data(), "localhost", "127.0.0.1"};
}

ServerOptions ReadFlags() {
  const std::string database = absl::GetFlag(FLAGS_database);
  return {.database = database.empty() ? GetEnv("SNODO_DATABASE") : database,
          .socket = absl::GetFlag(FLAGS_socket),
          .listen = absl::GetFlag(FLAGS_listen),
          .http_listen = absl::GetFlag(FLAGS_http_listen),
          .console_listen = absl::GetFlag(FLAGS_console_listen),
          .console_file = absl::GetFlag(FLAGS_console_file),
          .key_folder = absl::GetFlag(FLAGS_key_dir),
          .hostnames = Hostnames(),
          .certificate_file = absl::GetFlag(FLAGS_tls_cert),
          .tls_key_file = absl::GetFlag(FLAGS_tls_key),
          .administrator = absl::GetFlag(FLAGS_admin),
          .token_secret = GetEnv("SNODO_TOKEN_SECRET"),
          .backend = {.cache_folder = absl::GetFlag(FLAGS_cache_dir),
                      .lease_time = absl::GetFlag(FLAGS_lease),
                      .team = !absl::GetFlag(FLAGS_listen).empty(),
                      .limits = {absl::GetFlag(FLAGS_calls_per_second),
                                 absl::GetFlag(FLAGS_tasks_at_work),
                                 absl::GetFlag(FLAGS_upload_mb) * limits::kMiB}},
          .retention = {absl::GetFlag(FLAGS_keep_logs), absl::GetFlag(FLAGS_keep_packs)},
          .idle_time = absl::GetFlag(FLAGS_exit_when_idle),
          .drain_time = absl::GetFlag(FLAGS_drain_time)};
}

absl::Status Run(const Cancellation& stop) {
  const ServerOptions options = ReadFlags();
  const BackendOptions& backend = options.backend;
  if (options.certificate_file.empty() != options.tls_key_file.empty())
    return InvalidArgument("--tls_cert and --tls_key go together");
  if (absl::GetFlag(FLAGS_make_keys) && !options.key_folder.empty()) return MakeKeys(options);
  if (options.database.empty() || options.socket.empty() != backend.team ||
      options.key_folder.empty() || backend.cache_folder.empty())
    return InvalidArgument(
        "--database, --key_dir, --cache_dir and one of --listen and --socket are required; see "
        "--help");
  if (!(options.http_listen.empty() && options.console_listen.empty()) && !backend.team)
    return InvalidArgument("--http_listen and --console_listen need --listen");
  if (!options.console_file.empty() && backend.team)
    return InvalidArgument("--console_file needs --socket");
  if (backend.lease_time < absl::Seconds(1) || backend.lease_time > absl::Hours(1))
    return InvalidArgument("--lease must be from 1s to 1h");
  if (std::min(options.retention.logs, options.retention.packs) < absl::Hours(24))
    return InvalidArgument("--keep_logs and --keep_packs must be at least 24h");
  if (!(backend.limits.calls_per_second >= 1) || backend.limits.tasks_at_work < 1 ||
      backend.limits.upload_bytes == 0)
    return InvalidArgument(
        "--calls_per_second, --tasks_at_work and --upload_mb must be at least 1");
  return RunServer(options, stop);
}

}  // namespace
}  // namespace snodo

int main(int argc, char** argv) {
  snodo::ExitNow(snodo::DaemonMain(argc, argv, "Runs a snodo controller.", snodo::Run));
}
