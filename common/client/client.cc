#include "common/client/client.h"

#include <absl/synchronization/mutex.h>
#include <absl/time/clock.h>

#include "common/base/limits.h"
#include "common/client/route.h"
#include "common/client/tokens.h"

namespace snodo {

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

absl::StatusOr<Client> Client::Create(const ServerAddress& server, OnUnavailable on_unavailable) {
  ABSL_ASSIGN_OR_RETURN(const Route route, RouteTo(server));
  grpc::ChannelArguments arguments;
  // A link that has been cut looks like a quiet one.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 5'000);
  arguments.SetInt("grpc.http2.ping_timeout_ms", 5'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5'000);
  arguments.SetMaxReceiveMessageSize(limits::kMessageBytes);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Errors travel as metadata, and may list many findings.
  arguments.SetInt(GRPC_ARG_MAX_METADATA_SIZE, limits::kMiB);
  const bool local = server.url.starts_with("unix:");
  if (local) {
    // Left to itself, gRPC would read tens of megabytes ahead of us on so fast a link.
    arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, limits::kMiB / 2);
  }
  Client client(grpc::CreateCustomChannel(route.target, route.credentials, arguments),
                std::move(on_unavailable));
  client.team_ = !local;
  return client;
}

struct Client::Stubs {
  std::shared_ptr<grpc::Channel> channel;
  absl::Mutex mutex;
  std::map<std::type_index, std::shared_ptr<void>> made;
};

Client::Client(std::shared_ptr<grpc::Channel> channel, OnUnavailable on_unavailable)
    : stubs_(std::make_shared<Stubs>()), on_unavailable_(std::move(on_unavailable)) {
  stubs_->channel = std::move(channel);
}

void* Client::FindStub(std::type_index type, MakeStub make) const {
  const absl::MutexLock lock(stubs_->mutex);
  std::shared_ptr<void>& made = stubs_->made[type];
  if (!made) made = make(stubs_->channel);
  return made.get();
}

Client Client::WithHeader(std::string name, std::string value) const {
  Client copy = *this;
  copy.headers_.emplace_back(std::move(name), std::move(value));
  return copy;
}

void Client::AddHeaders(grpc::ClientContext& context) const {
  for (const auto& [name, value] : headers_) context.AddMetadata(name, value);
}

absl::Status Client::Retry(const std::function<absl::Status()>& attempt) const {
  std::optional<absl::Time> since;
  while (true) {
    const absl::Time started = absl::Now();
    absl::Status status = attempt();
    const bool throttled =
        absl::IsResourceExhausted(status) && status.message().starts_with(kSlowDown);
    if (!absl::IsUnavailable(status) && !throttled) return status;
    // A stream that ran for a while before it broke begins a new outage.
    if (!since || absl::Now() - started > absl::Seconds(10)) since = absl::Now();
    const absl::Duration waited = absl::Now() - *since;
    ABSL_RETURN_IF_ERROR(on_unavailable_(status, waited));
    absl::SleepFor(std::clamp(waited / 4, absl::Milliseconds(10), absl::Milliseconds(250)));
    // gRPC would wait at least 100 ms, and a try at a local socket costs nothing.
    if (!team_) grpc::experimental::ChannelResetConnectionBackoff(stubs_->channel.get());
  }
}

Client Client::Impatient() const {
  Client copy = *this;
  copy.on_unavailable_ = [](const absl::Status& error, absl::Duration) { return error; };
  return copy;
}

absl::Status Client::UploadPack(const std::string& project_id, const std::string& commit,
                                const std::string& basis, const ByteSource& pack) const {
  return Retry([&] {
    grpc::ClientContext context;
    AddHeaders(context);
    v1::UploadPackResponse response;
    const auto writer = stub<CodeStub>().UploadPack(&context, &response);
    v1::UploadPackRequest request;
    request.set_project_id(project_id);
    request.set_commit(commit);
    request.set_basis(basis);
    bool open = true;
    const absl::Status produced = pack([&](std::string_view bytes) {
      while (open && !bytes.empty()) {
        const std::string_view part =
            bytes.substr(0, limits::kPackChunkBytes - request.chunk().size());
        request.mutable_chunk()->append(part);
        bytes.remove_prefix(part.size());
        if (request.chunk().size() < limits::kPackChunkBytes) break;
        open = writer->Write(request);
        request.Clear();
      }
      return open ? absl::OkStatus() : absl::CancelledError();
    });
    if (produced.ok()) {
      writer->WriteLast(request, {});
    } else if (open) {
      context.TryCancel();
    }
    const absl::Status finished = FromGrpc(writer->Finish());
    return !produced.ok() && open ? produced : finished;
  });
}

absl::Status Client::DownloadPack(
    const v1::DownloadPackRequest& request,
    const std::function<absl::Status(const ByteSource&)>& receive) const {
  return Retry([&] {
    return receive([&](const ByteSink& sink) {
      return Read(&CodeStub::DownloadPack, request,
                  [&](const v1::DownloadPackResponse& response) { return sink(response.chunk()); });
    });
  });
}

}  // namespace snodo
