#include "controller/rpc/server.h"

#include <absl/cleanup/cleanup.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <sys/stat.h>

#include <thread>

#include "common/base/digest.h"
#include "common/base/limits.h"
#include "common/telemetry/status_pages.h"
#include "common/telemetry/tracing.h"
#include "controller/auth/server_files.h"
#include "controller/loops/courier.h"
#include "controller/loops/herald.h"
#include "controller/loops/lane_builder.h"
#include "controller/loops/plan_driver.h"
#include "controller/rpc/service.h"
#include "controller/store/task_queries.h"
#include "controller/web/console.h"

namespace snodo {
namespace {

constexpr absl::Duration kDatabaseStartTime = absl::Seconds(60);
constexpr absl::Duration kDay = absl::Hours(24);

absl::StatusOr<std::unique_ptr<Database>> AwaitDatabase(const std::string& address,
                                                        const Cancellation& stop) {
  const absl::Time start = absl::Now();
  while (true) {
    absl::StatusOr<std::unique_ptr<Database>> database = Database::Open(address);
    const absl::Duration waited = absl::Now() - start;
    if (!absl::IsUnavailable(database.status()) || waited > kDatabaseStartTime) return database;
    if (waited > absl::Seconds(2))
      LOG_EVERY_N_SEC(WARNING, 10) << "waiting for the " << database.status().message();
    if (!stop.Sleep(absl::Milliseconds(5) + waited / 10)) return database;
  }
}

absl::StatusOr<ServerFiles> LoadFiles(const ServerOptions& options) {
  return ServerFiles::Load(options.key_folder, options.hostnames, options.certificate_file,
                           options.tls_key_file);
}

// gRPC would take over another controller's socket without a word.
absl::StatusOr<Fd> ClaimSocket(const Path& socket) {
  absl::StatusOr<Fd> lock = LockFile(socket.native() + ".lock", /*wait=*/false);
  if (absl::IsUnavailable(lock.status()))
    return FailedPrecondition("another controller is listening on ", socket.native());
  return lock;
}

absl::Status Bootstrap(Backend& backend, const ServerFiles& files,
                       const std::string& administrator) {
  // Fails now, rather than at some later call, if the database was sealed with other keys.
  ABSL_RETURN_IF_ERROR(backend.team.ReadSettings().status());
  v1::Principal person;
  person.set_name(administrator);
  person.set_kind(v1::PRINCIPAL_KIND_PERSON);
  person.set_administrator(true);
  ABSL_RETURN_IF_ERROR(
      backend.principals.Bootstrap(person, Sha256Hex(files.admin_token), 90 * kDay));
  v1::Principal worker;
  worker.set_name("workers");
  worker.set_kind(v1::PRINCIPAL_KIND_WORKER);
  return backend.principals.Bootstrap(worker, Sha256Hex(files.worker_token), 365 * kDay);
}

absl::StatusOr<std::unique_ptr<grpc::Server>> Listen(
    const ServerOptions& options, const TlsIdentity& tls,
    const std::vector<std::unique_ptr<grpc::Service>>& services) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  const std::string address =
      options.backend.team ? options.listen : "unix:" + options.socket.native();
  grpc::SslServerCredentialsOptions ssl;
  ssl.pem_key_cert_pairs.push_back({tls.key, tls.certificate});
  builder.AddListeningPort(address, options.backend.team ? grpc::SslServerCredentials(ssl)
                                                         : grpc::InsecureServerCredentials());
  builder.SetMaxReceiveMessageSize(limits::kMessageBytes);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Both ends ping, because a link that has been cut looks like a quiet one.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000);
  for (const auto& service : services) builder.RegisterService(service.get());
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server) {
    return FailedPrecondition("cannot listen on ", address,
                              options.backend.team ? "; give a free HOST:PORT of this machine"
                                                   : "; a socket's path may have about 100 bytes");
  }
  LOG(INFO) << "listening on " << address;
  return server;
}

StatusPages PagesOf(Backend& backend) {
  return {.metrics = [&backend] { return backend.metrics.Render(*backend.database); },
          .readiness =
              [&backend] {
                if (backend.stopping.cancelled()) return absl::UnavailableError("draining");
                return HasWorkInHand(*backend.database).ok()
                           ? absl::OkStatus()
                           : absl::UnavailableError("the database does not answer");
              }};
}

// Returns once the loops have ended too.
void ServeUntilStopped(Backend& backend, grpc::Server& server, const ServerOptions& options,
                       const Cancellation& stop) {
  std::vector<std::jthread> loops;
  for (const auto loop : {BuildLanes, RunErrands, DrivePlans, SendNotices})
    loops.emplace_back(loop, std::ref(backend));
  loops.emplace_back([&] { ApplyRetention(backend, options.retention); });
  SweepUntilStopped(backend, options.idle_time, stop);

  backend.stopping.Cancel();
  backend.notifier.Wake("");
  server.GetHealthCheckService()->Shutdown();
  const std::jthread timer([&] {
    backend.cutting_off.Sleep(options.drain_time);
    backend.cutting_off.Cancel();
  });
  server.Shutdown(absl::ToChronoTime(absl::Now() + options.drain_time));
  loops.clear();
  backend.cutting_off.Cancel();
}

}  // namespace

absl::Status MakeKeys(const ServerOptions& options) {
  umask(0077);
  ABSL_RETURN_IF_ERROR(Keys::Load(options.key_folder, "").status());
  return LoadFiles(options).status();
}

absl::Status RunServer(const ServerOptions& options, const Cancellation& stop) {
  // On a laptop, the socket's permissions are all that keeps other users out.
  umask(0077);
  const bool team = options.backend.team;
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<Keys> keys,
                        Keys::Load(options.key_folder, options.token_secret));
  ABSL_RETURN_IF_ERROR(OpenCacheFolder(options.backend.cache_folder));
  ABSL_ASSIGN_OR_RETURN(const Fd lock, team ? Fd() : ClaimSocket(options.socket));
  ABSL_ASSIGN_OR_RETURN(const ServerFiles files, team ? LoadFiles(options) : ServerFiles());
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<Database> database, AwaitDatabase(options.database, stop));
  const Tracing tracing("snodo-controller");
  Backend backend(std::move(database), std::move(keys), options.backend);
  if (team) {
    ABSL_RETURN_IF_ERROR(Bootstrap(backend, files, options.administrator));
    LOG(INFO) << "the first administrator signs in with: snodo login https://HOST:PORT --ca-file "
              << (options.certificate_file.empty() ? options.key_folder / "tls.crt"
                                                   : options.certificate_file)
                     .native()
              << " --token - < " << (options.key_folder / "admin.token").native();
  }
  const bool shares_port = options.console_listen.empty();
  Console console(backend,
                  {.address = shares_port ? options.http_listen : options.console_listen,
                   .tls = files.tls,
                   .other_pages = team && shares_port ? PagesOf(backend) : Listener::Handler(),
                   .url_file = options.console_file});
  std::vector<std::unique_ptr<grpc::Service>> services = MakeServices(backend);
  services.push_back(MakeConsoleService(backend, console));
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<grpc::Server> server,
                        Listen(options, files.tls, services));
  grpc::ChannelArguments inner;
  inner.SetMaxReceiveMessageSize(limits::kMessageBytes);
  inner.SetInt(GRPC_ARG_MAX_METADATA_SIZE, limits::kMiB);
  const absl::Cleanup stop_console = [&] { console.Stop(); };
  ABSL_RETURN_IF_ERROR(console.Start(server->InProcessChannel(inner)));
  std::optional<Listener> status;
  if (!shares_port && !options.http_listen.empty()) {
    ABSL_ASSIGN_OR_RETURN(
        status,
        Listener::Start({.address = options.http_listen, .tls = files.tls}, PagesOf(backend)));
  }
  ServeUntilStopped(backend, *server, options, stop);
  return absl::OkStatus();
}

}  // namespace snodo
