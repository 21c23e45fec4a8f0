#include "worker/service/worker.h"

#include <absl/log/log.h>
#include <absl/strings/match.h>
#include <sys/stat.h>

#include <thread>

#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/telemetry/status_pages.h"
#include "common/telemetry/tracing.h"
#include "worker/service/attendant.h"
#include "worker/service/carrier.h"
#include "worker/service/confinement.h"

namespace snodo {
namespace {

absl::StatusOr<ServerAddress> AddressOf(const WorkerOptions& options) {
  ServerAddress address{options.server};
  if (options.server.starts_with("unix:")) return address;
  if (!options.ca_file.empty()) {
    ABSL_ASSIGN_OR_RETURN(address.authorities, ReadFile(options.ca_file, 16 * limits::kMiB));
    if (!absl::StrContains(address.authorities, "-----BEGIN CERTIFICATE-----"))
      return InvalidArgument("--ca_file ", options.ca_file.native(), " holds no PEM certificate");
  }
  const auto read = [file = options.token_file]() -> absl::StatusOr<std::string> {
    return file.empty() ? GetEnv("SNODO_API_TOKEN") : ReadFile(file, 64 * limits::kKiB);
  };
  ABSL_ASSIGN_OR_RETURN(const std::string token, read());
  if (CleanText(token).empty()) {
    return InvalidArgument("a worker needs a token to reach ", options.server,
                           "; put one in --token_file or SNODO_API_TOKEN");
  }
  address.token = [read] { return CleanText(read().value_or("")); };
  return address;
}

absl::StatusOr<Listener> Listen(const WorkerOptions& options, const Attendant& attendant,
                                const WorkerMetrics& metrics) {
  ABSL_ASSIGN_OR_RETURN(const TlsIdentity identity,
                        options.tls_key_file.empty()
                            ? MakeSelfSigned({"localhost", "127.0.0.1", "::1"})
                            : ReadTlsIdentity(options.tls_certificate_file, options.tls_key_file));
  // The sandbox is tried only at the start, so a restart is what may mend it.
  const auto health = [&] {
    return attendant.state().sandbox_works ? absl::OkStatus()
                                           : absl::UnavailableError("the sandbox does not work");
  };
  const auto readiness = [&attendant, health] {
    const WorkerState state = attendant.state();
    if (state.draining) return absl::UnavailableError("draining");
    return state.connected ? health() : absl::UnavailableError("no controller");
  };
  ABSL_ASSIGN_OR_RETURN(
      Listener listener,
      Listener::Start({.address = options.http_listen, .tls = identity},
                      StatusPages{.metrics = [&] { return metrics.Render(attendant.state()); },
                                  .health = health,
                                  .readiness = readiness}));
  LOG(INFO) << "serving metrics and probes on port " << listener.port();
  return listener;
}

}  // namespace

absl::Status RunWorker(const WorkerOptions& options, const Cancellation& stop) {
  const Tracing tracing("snodo-worker");
  const Cancellation halt;
  ABSL_ASSIGN_OR_RETURN(const ServerAddress address, AddressOf(options));
  ABSL_ASSIGN_OR_RETURN(
      const Client client,
      Client::Create(address, [&](const absl::Status& error, absl::Duration waited) {
        if (waited > absl::Seconds(5))
          LOG_EVERY_N_SEC(WARNING, 30) << "waiting for the controller: " << error.message();
        return halt.cancelled() ? absl::CancelledError() : absl::OkStatus();
      }));
  // Checkouts get git's usual permissions, whatever we were started with; their parent is private.
  umask(0022);
  ABSL_RETURN_IF_ERROR(MakeFolders(options.data_folder, 0700));
  const Path folder = std::filesystem::canonical(options.data_folder);
  const absl::StatusOr<Fd> lock = LockFile(folder / "lock", /*wait=*/false);
  if (absl::IsUnavailable(lock.status()))
    return FailedPrecondition("another worker is using ", folder.native());
  ABSL_RETURN_IF_ERROR(lock.status());
  ABSL_RETURN_IF_ERROR(OpenCacheFolder(folder / "cache"));
  // What an earlier run left is moved aside, and removed while we work.
  ABSL_RETURN_IF_ERROR(MakeFolders(folder / "trash", 0700));
  std::error_code absent;
  rename(folder / "scratch", folder / "trash" / RandomHex(8), absent);
  const std::jthread cleaner([&] { RemoveTree(folder / "trash").IgnoreError(); });
  ABSL_RETURN_IF_ERROR(MakeFolders(folder / "scratch", 0700));
  ABSL_ASSIGN_OR_RETURN(const std::string name, ReadOrCreateFile(folder / "name", [] {
                          return "worker_" + RandomHex(12);
                        }));

  ABSL_ASSIGN_OR_RETURN(const Confinement confinement, Confine(options, name, folder));
  v1::AttendRequest hello;
  hello.set_worker(name);
  hello.mutable_labels()->Assign(options.labels.begin(), options.labels.end());
  hello.set_slots(options.slots);
  hello.set_sandbox_problem(ToFault(confinement.sandbox->problem()).message());
  CodeCache code(client, folder / "cache");
  Workspaces workspaces(confinement.sandboxes(), folder / "cache", folder / "scratch");
  Executor executor(code, workspaces, options.check_slots);
  WorkerMetrics metrics;
  const Carrier carrier{client, executor, metrics, name, folder / "scratch", confinement.toolchains,
                        halt};
  Attendant attendant(client, std::move(hello), std::bind_front(&Carrier::Carry, &carrier), halt);
  std::optional<Listener> listener;
  if (!options.http_listen.empty()) {
    ABSL_ASSIGN_OR_RETURN(listener, Listen(options, attendant, metrics));
  }
  attendant.Run(stop, options.drain_time);
  return absl::OkStatus();
}

}  // namespace snodo
