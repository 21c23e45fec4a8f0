#include "controller/rpc/server.h"

#include <absl/log/log.h>
#include <absl/time/clock.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <sys/stat.h>

#include <array>
#include <thread>

#include "common/base/limits.h"
#include "controller/core/backend.h"
#include "controller/loops/courier.h"
#include "controller/loops/lane_builder.h"
#include "controller/loops/plan_driver.h"
#include "controller/store/task_queries.h"

namespace snodo {
namespace {

constexpr absl::Duration kSweepInterval = absl::Seconds(1);
constexpr absl::Duration kDatabaseStartTime = absl::Seconds(60);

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

// Ends the steps that have taken down every worker that they were given to.
absl::Status GiveUpExhaustedSteps(Backend& backend) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<v1::Lease> leases, backend.steps.FindExhausted());
  absl::Status first_error;
  for (const v1::Lease& lease : leases) {
    input::StepFinished lost{.step_id = lease.step_id()};
    lost.result.mutable_fault()->set_kind(v1::FAULT_KIND_ENVIRONMENT);
    lost.result.mutable_fault()->set_message(absl::StrCat(
        "a worker was lost ", StepQueue::kMaxLeases,
        " times while running the same step; check its log, and whether it ran out of memory"));
    const absl::Status status =
        backend.tasks
            .Apply({.task_id = lease.task_id(), .lease = lease, .lease_must_be_expired = true},
                   lost)
            .status();
    if (!absl::IsAborted(status)) first_error.Update(status);
  }
  return first_error;
}

void SweepUntilStopped(Backend& backend, absl::Duration idle_time, const Cancellation& stop) {
  absl::Time last_work = absl::Now();
  while (stop.Sleep(kSweepInterval)) {
    absl::Status status = GiveUpExhaustedSteps(backend);
    status.Update(backend.tasks.Sweep());
    if (!status.ok()) LOG_EVERY_N_SEC(WARNING, 10) << "sweeping: " << status;
    if (idle_time == absl::InfiniteDuration()) continue;
    if (HasWorkInHand(*backend.database).value_or(true)) last_work = absl::Now();
    if (absl::Now() - std::max(last_work, absl::FromUnixSeconds(backend.last_call_seconds)) >
        idle_time)
      return;
  }
}

}  // namespace

absl::Status RunServer(const ServerOptions& options, const Cancellation& stop) {
  // The socket's permissions are all that keeps other users out.
  umask(0077);
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<Keys> keys,
                        Keys::Load(options.key_folder, options.token_secret));
  ABSL_RETURN_IF_ERROR(OpenCacheFolder(options.cache_folder));
  // gRPC would take over another controller's socket without a word.
  const absl::StatusOr<Fd> lock = LockFile(options.socket.native() + ".lock", /*wait=*/false);
  if (absl::IsUnavailable(lock.status()))
    return FailedPrecondition("another controller is listening on ", options.socket.native());
  ABSL_RETURN_IF_ERROR(lock.status());
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<Database> database, AwaitDatabase(options.database, stop));
  Backend backend(std::move(database), std::move(keys), options.cache_folder, options.lease_time);

  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  builder.AddListeningPort("unix:" + options.socket.native(), grpc::InsecureServerCredentials());
  builder.SetMaxReceiveMessageSize(limits::kMessageBytes);
  // Both ends ping, because a link that has been cut looks like a quiet one.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000);
  const std::array services = {MakeCodeService(backend), MakePlanService(backend),
                               MakeProjectService(backend), MakeTaskService(backend),
                               MakeWorkerService(backend)};
  for (const auto& service : services) builder.RegisterService(service.get());
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server)
    return FailedPrecondition("cannot listen on ", options.socket.native(),
                              "; a socket's path may have about 100 bytes");
  LOG(INFO) << "listening on " << options.socket.native();

  const std::jthread lanes([&] { BuildLanes(backend); });
  const std::jthread errands([&] { RunErrands(backend); });
  const std::jthread plans([&] { DrivePlans(backend); });
  SweepUntilStopped(backend, options.idle_time, stop);
  backend.stopping.Cancel();
  backend.notifier.Wake("");
  server->Shutdown(absl::ToChronoTime(absl::Now() + absl::Seconds(5)));
  return absl::OkStatus();
}

}  // namespace snodo
