// snodo-runner: the first process of a pod or container in which a worker runs one step's commands.
#include <absl/log/initialize.h>
#include <fcntl.h>
#include <grpcpp/server_posix.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <csignal>
#include <iostream>

#include "common/base/installation.h"
#include "common/base/process.h"
#include "worker/link/tunnel.h"
#include "worker/runner/service.h"

namespace snodo {
namespace {

constexpr absl::Duration kTimeToBeClaimed = absl::Minutes(5);

std::shared_ptr<grpc::ServerCredentials> OnlyOurWorker() {
  grpc::SslServerCredentialsOptions tls(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  tls.pem_root_certs = GetEnv(kRunnerClientVariable);
  tls.pem_key_cert_pairs = {{GetEnv(kRunnerKeyVariable), GetEnv(kRunnerCertificateVariable)}};
  return grpc::SslServerCredentials(tls);
}

// Exits when either stream ends.
absl::Status ServeStandardStreams(grpc::Server& server) {
  ABSL_ASSIGN_OR_RETURN(const SocketPair pair, SocketPair::Create());
  const int near = fcntl(pair.near.get(), F_DUPFD_CLOEXEC, 0);
  const int far = fcntl(pair.far.get(), F_DUPFD_CLOEXEC, 0);
  for (const auto& [from, to] : {std::pair(STDIN_FILENO, near), std::pair(near, STDOUT_FILENO)}) {
    std::thread([from, to] {
      ReadAll(from, [&](std::string_view bytes) { return WriteAll(to, bytes); }).IgnoreError();
      _exit(0);
    }).detach();
  }
  fcntl(far, F_SETFL, O_NONBLOCK);
  grpc::AddInsecureChannelFromFd(&server, far);
  return absl::OkStatus();
}

absl::Status Main(std::string_view mode) {
  if (mode != "--listen" && mode != "--stdio")
    return InvalidArgument("snodo-runner is started by a worker, with --listen or --stdio");
  if (getpid() != 1) {
    return FailedPrecondition(
        "snodo-runner must be process 1 of its own container, because it kills all others");
  }
  // Commands run as our user. This keeps them out of our memory, environment and descriptors, and
  // the kernel lets them send process 1 only the signals that it handles, which is none.
  if (prctl(PR_SET_DUMPABLE, 0) != 0) return absl::ErrnoToStatus(errno, "cannot protect itself");
  signal(SIGPIPE, SIG_IGN);
  umask(0022);
  absl::InitializeLog();

  RunnerService service;
  grpc::ServerBuilder builder;
  builder.RegisterService(&service).SetMaxReceiveMessageSize(limits::kMessageBytes);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  // Standard input needs these too: Podman does not close it if the worker died with bytes unread.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kLinkPingMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kLinkSilenceMilliseconds);
  if (mode == "--listen")
    builder.AddListeningPort(absl::StrCat("[::]:", kRunnerPort), OnlyOurWorker());
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server) return FailedPrecondition("cannot listen on port ", kRunnerPort);
  if (mode == "--stdio") ABSL_RETURN_IF_ERROR(ServeStandardStreams(*server));
  service.AwaitRelease(kTimeToBeClaimed);
  // The kernel ends whatever is still running.
  _exit(0);
}

}  // namespace
}  // namespace snodo

int main(int argc, char** argv) {
  const std::string_view mode = argc == 2 ? argv[1] : "";
  if (mode == "--version") {
    std::cout << "snodo " << snodo::Version() << "\n";
    return 0;
  }
  const absl::Status failure = snodo::Main(mode);
  std::cerr << "Error: " << failure.message() << "\n";
  return absl::IsInvalidArgument(failure) ? 2 : 1;
}
