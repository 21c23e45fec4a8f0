#include "worker/remote/runner.h"

#include <poll.h>

#include <array>

#include "common/base/installation.h"
#include "common/base/text.h"
#include "worker/link/tunnel.h"

namespace snodo {
namespace {

constexpr absl::Duration kTransferTime = absl::Minutes(15);
// What a runner gets past a command's time limit, to stop it and clean up.
constexpr absl::Duration kGrace = absl::Minutes(2);
constexpr size_t kOutputBytes = limits::kOutputHeadBytes + limits::kOutputTailBytes + 100;

// While this lives, the call is cancelled if `cancellation` is, or at `deadline`.
class CallGuard {
 public:
  CallGuard(grpc::ClientContext& call, const Cancellation& cancellation, absl::Time deadline)
      : watcher_([this, &call, &cancellation, deadline] {
          std::array<pollfd, 2> events = {
              {{over_.fd(), POLLIN, 0}, {cancellation.fd(), POLLIN, 0}}};
          const timespec wait = absl::ToTimespec(
              std::clamp(deadline - absl::Now(), absl::ZeroDuration(), absl::Hours(24 * 365)));
          TEMP_FAILURE_RETRY(ppoll(events.data(), events.size(), &wait, nullptr));
          if (events[0].revents == 0) call.TryCancel();
        }) {}
  ~CallGuard() { over_.Cancel(); }

 private:
  const Cancellation over_;
  const std::jthread watcher_;
};

// No code that a runner chooses may read as a lost lease or as our own cancellation.
absl::Status Outcome(const grpc::Status& status, const Cancellation& cancellation) {
  if (status.ok()) return absl::OkStatus();
  if (cancellation.cancelled()) return absl::CancelledError();
  const std::string message = FirstLine(Printable(status.error_message()), 400);
  if (status.error_code() == grpc::CANCELLED)
    return FailedPrecondition("the runner did not answer in time");
  if (status.error_code() == grpc::UNAVAILABLE)
    return FailedPrecondition("lost the runner, which may have been evicted or run out of memory (",
                              message, ")");
  return FailedPrecondition("in the runner: ", message);
}

// The connections that one command makes to its proxy.
class Tunnels {
 public:
  Tunnels(link::Runner::Stub& stub, Proxy* proxy) : stub_(stub), proxy_(proxy) {}
  ~Tunnels() {
    if (proxy_ != nullptr) proxy_->Stop();
    for (Tunnel& tunnel : open_) tunnel.call.TryCancel();
  }

  absl::Status Open() {
    open_.remove_if([](const Tunnel& tunnel) { return tunnel.done.load(); });
    if (proxy_ == nullptr) return FailedPrecondition("the runner asked for a proxy that it lacks");
    if (open_.size() >= 4 * Proxy::kMaxConnections)
      return FailedPrecondition("the command has too many connections open");
    ABSL_ASSIGN_OR_RETURN(SocketPair pair, SocketPair::Create());
    proxy_->Adopt(std::move(pair.far));
    Tunnel& tunnel = open_.emplace_back();
    tunnel.thread = std::jthread([this, &tunnel, socket = std::move(pair.near)] {
      const auto stream = stub_.Tunnel(&tunnel.call);
      CarryTunnel(socket, *stream);
      stream->WritesDone();
      for (link::Bytes unwanted; stream->Read(&unwanted);) {
      }
      stream->Finish();
      tunnel.done = true;
    });
    return absl::OkStatus();
  }

 private:
  struct Tunnel {
    grpc::ClientContext call;
    std::atomic<bool> done = false;
    std::jthread thread;
  };

  link::Runner::Stub& stub_;
  Proxy* const proxy_;
  std::list<Tunnel> open_;
};

// A caller's variables that name its own machine's folders would hide the image's.
v1::SandboxSettings ForAnImage(const v1::SandboxSettings& given) {
  v1::SandboxSettings settings;
  settings.set_memory_megabytes(given.memory_megabytes());
  settings.set_max_processes(given.max_processes());
  for (const std::string& variable : given.environment()) {
    if (given.worker_toolchains() || !variable.substr(variable.find('=') + 1).starts_with('/'))
      settings.add_environment(variable);
  }
  return settings;
}

v1::CommandRun Bounded(const v1::CommandRun& said) {
  v1::CommandRun run;
  run.set_output_tail(Tail(said.output_tail(), kOutputBytes));
  run.set_stopped_by(FirstLine(Printable(said.stopped_by()), 200));
  run.set_timed_out(said.timed_out());
  run.set_exit_code(said.exit_code());
  return run;
}

}  // namespace

grpc::ChannelArguments RunnerChannelArguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(limits::kMessageBytes);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 250);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kLinkPingMilliseconds);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kLinkSilenceMilliseconds);
  return arguments;
}

Runner::Runner(std::shared_ptr<grpc::Channel> channel, std::shared_ptr<void> host)
    : host_(std::move(host)),
      channel_(std::move(channel)),
      stub_(link::Runner::NewStub(channel_)) {}

Runner::~Runner() {
  hold_context_.TryCancel();
  if (hold_) hold_->Finish();
}

absl::Status Runner::Greet(const link::HoldRequest& request, absl::Time deadline,
                           const Cancellation& cancellation) {
  const CallGuard guard(hold_context_, cancellation, deadline);
  auto hold = stub_->Hold(&hold_context_, request);
  link::Greeting greeting;
  if (!hold->Read(&greeting)) {
    ABSL_RETURN_IF_ERROR(Outcome(hold->Finish(), cancellation));
    return FailedPrecondition("the runner said nothing");
  }
  hold_ = std::move(hold);
  if (greeting.version() == Version()) return absl::OkStatus();
  return FailedPrecondition("the runner is of snodo ", FirstLine(Printable(greeting.version()), 40),
                            " and the worker of ", Version(), "; rebuild the runner's image");
}

absl::Status Runner::Put(Mirror& mirror, const Cancellation& cancellation) {
  grpc::ClientContext call;
  const CallGuard guard(call, cancellation, absl::Now() + kTransferTime);
  link::Done done;
  const auto writer = stub_->Put(&call, &done);
  absl::Status sent =
      mirror.Send([&](const link::FileChanges& batch) { return writer->Write(batch); });
  writer->WritesDone();
  ABSL_RETURN_IF_ERROR(Outcome(writer->Finish(), cancellation));
  return sent;
}

absl::Status Runner::Take(const Path& target, const Cancellation& cancellation) {
  grpc::ClientContext call;
  const CallGuard guard(call, cancellation, absl::Now() + kTransferTime);
  link::TakeRequest request;
  request.set_folder(target.native());
  const auto reader = stub_->Take(&call, request);
  const absl::Status received =
      mirrors_.at(target).Receive([&](link::FileChanges& batch) { return reader->Read(&batch); });
  if (!received.ok()) call.TryCancel();
  const absl::Status finished = Outcome(reader->Finish(), cancellation);
  return received.ok() ? finished : Annotate(received, "taking the runner's files");
}

absl::StatusOr<link::RunEvent> Runner::Execute(const SandboxCommand& command,
                                               const Cancellation& cancellation) {
  link::RunRequest request;
  request.set_script(command.script);
  request.set_input(command.input);
  request.set_directory(command.directory.native());
  *request.mutable_settings() = ForAnImage(command.settings);
  request.mutable_program_folders()->Assign(command.program_folders.begin(),
                                            command.program_folders.end());
  request.set_timeout_milliseconds(absl::ToInt64Milliseconds(command.timeout));
  request.set_has_proxy(command.proxy != nullptr);
  request.set_watches_reads(command.reads != nullptr);
  request.set_silence_milliseconds(absl::ToInt64Milliseconds(command.silence));
  request.set_streams_output(command.on_output != nullptr);

  grpc::ClientContext call;
  const CallGuard guard(call, cancellation, absl::Now() + command.timeout + kGrace);
  Tunnels tunnels(*stub_, command.proxy);
  const auto reader = stub_->Run(&call, request);
  link::RunEvent last;
  absl::Status tunnelled;
  for (link::RunEvent event; tunnelled.ok() && reader->Read(&event); last = std::move(event)) {
    if (event.has_connected()) tunnelled = tunnels.Open();
    if (event.has_output() && command.on_output) command.on_output(event.output());
  }
  if (!tunnelled.ok()) call.TryCancel();
  const absl::Status finished = Outcome(reader->Finish(), cancellation);
  ABSL_RETURN_IF_ERROR(tunnelled);
  ABSL_RETURN_IF_ERROR(finished);
  if (!last.has_ended()) return FailedPrecondition("the runner did not say how the command ended");
  return last;
}

absl::StatusOr<v1::CommandRun> Runner::Exchange(const SandboxCommand& command,
                                                const Cancellation& cancellation) {
  for (const Mount& mount : command.mounts) {
    const bool read_only = mount.writable.empty();
    const auto [mirror, is_new] = mirrors_.try_emplace(
        mount.target, read_only ? mount.layers.at(0) : mount.writable, mount.target);
    if (is_new || !read_only) ABSL_RETURN_IF_ERROR(Put(mirror->second, cancellation));
  }
  ABSL_ASSIGN_OR_RETURN(const link::RunEvent event, Execute(command, cancellation));
  for (const Mount& mount : command.mounts) {
    if (!mount.writable.empty() && command.keeps_files)
      ABSL_RETURN_IF_ERROR(Take(mount.target, cancellation));
  }
  if (command.reads != nullptr) *command.reads = {event.reads().begin(), event.reads().end()};
  return Bounded(event.ended());
}

absl::StatusOr<v1::CommandRun> Runner::Run(const SandboxCommand& command,
                                           const Cancellation& cancellation) {
  ABSL_RETURN_IF_ERROR(broken_);
  absl::StatusOr<v1::CommandRun> run = Exchange(command, cancellation);
  broken_ = run.status();
  return run;
}

}  // namespace snodo
