#include "worker/coders/gateway.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <absl/time/clock.h>
#include <httplib.h>
#include <re2/re2.h>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/models/access.h"
#include "worker/llm/event_stream.h"
#include "worker/llm/failure.h"
#include "worker/llm/pace.h"
#include "worker/llm/prompt_size.h"
#include "worker/llm/wire.h"

namespace snodo {
namespace {

constexpr size_t kRequestBytes = 32 * limits::kMiB;
constexpr size_t kMaxRefusalsKept = 20;
constexpr time_t kPatienceSeconds = 60;

// Answers one request on a socket that is already connected.
class OneRequest : public httplib::Server {
 public:
  void Answer(const Fd& client) {
    httplib::detail::SocketStream stream(client.get(), kPatienceSeconds, 0, kPatienceSeconds, 0);
    bool closed = false;
    process_request(stream, "", 0, "", 0, /*close_connection=*/true, closed, nullptr);
  }
};

// In a shape that the clients of all four formats read.
HttpResponse Error(int status, std::string_view message) {
  return {.status = status,
          .body = DumpJson({{"type", "error"},
                            {"error",
                             {{"type", "snodo"},
                              {"code", status},
                              {"message", absl::StrCat("snodo: ", message)}}}})};
}

// Ours, with those of the coder's that name its version and the features that its body uses.
std::vector<std::string> MergeHeaders(std::vector<std::string> ours,
                                      const httplib::Headers& coders) {
  static const RE2 kPassed(
      "(?i)anthropic-(beta|version)|openai-beta|x-openai-internal-.*|x-codex-beta-features|user-"
      "agent|originator");
  std::vector<std::string> headers = {"Content-Type: application/json"};
  for (const auto& [name, value] : coders) {
    if (!RE2::FullMatch(name, kPassed)) continue;
    std::erase_if(ours, [&](const std::string& header) {
      return absl::StartsWithIgnoreCase(header, name + ":");
    });
    headers.push_back(absl::StrCat(name, ": ", value));
  }
  headers.insert(headers.end(), ours.begin(), ours.end());
  return headers;
}

// Passes a 2xx reply on as it comes, and finds its counts.
class Relay {
 public:
  Relay(const GatewayCall& call, const Fd& client)
      : call_(call), client_(client), wire_(MakeWire(call.format)) {}

  absl::Status Take(std::string_view bytes) {
    if (std::exchange(received_, received_ + bytes.size()) == 0) {
      ABSL_RETURN_IF_ERROR(WriteAll(
          client_.get(),
          absl::StrCat("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: ",
                       call_.streams ? "text/event-stream" : "application/json", "\r\n\r\n")));
    }
    if (received_ > limits::kMessageBytes)
      return OverLimit("the reply is over the limit on its size");
    if (call_.streams) ABSL_RETURN_IF_ERROR(events_.Feed(bytes));
    if (!call_.streams) whole_.append(bytes);
    return WriteAll(client_.get(), bytes);
  }

  bool began() const { return received_ > 0; }

  const v1::TokenCounts& Count() {
    if (!whole_.empty()) wire_->ReadEvent(AsEvent(call_.format, whole_)).IgnoreError();
    return wire_->tokens();
  }

 private:
  const GatewayCall& call_;
  const Fd& client_;
  const std::unique_ptr<Wire> wire_;
  // An error in the stream is for the coder to deal with.
  EventStream events_{[this](std::string_view data) {
    wire_->ReadEvent(data).IgnoreError();
    return absl::OkStatus();
  }};
  std::string whole_;
  size_t received_ = 0;
};

}  // namespace

void Gateway::Serve(const Fd& client, const Cancellation& closing) {
  turns_.acquire();
  const absl::Cleanup leave = [this] { turns_.release(); };
  const auto handle = [&](const httplib::Request& request, httplib::Response& response) {
    const absl::StatusOr<GatewayCall> call =
        request.method == "POST"
            ? AdmitCall(model_, request.path, request.body)
            : absl::PermissionDeniedError(absl::StrCat(request.method, " ", request.path));
    const std::optional<HttpResponse> failure =
        call.ok() ? Forward(*call,
                            MergeHeaders(ProviderHeaders(model_.endpoints(0), context_.credentials,
                                                         context_.task_id),
                                         request.headers),
                            client, closing)
                  : Refuse(std::string(call.status().message()));
    if (!failure) {
      shutdown(client.get(), SHUT_WR);
      return;
    }
    response.status = failure->status;
    for (const auto& [name, value] : failure->headers) {
      if (absl::StrContains(name, "retry")) response.set_header(name, value);
    }
    response.set_content(failure->body, "application/json");
  };
  OneRequest server;
  server.set_payload_max_length(kRequestBytes);
  server.Post(".*", handle)
      .Get(".*", handle)
      .Put(".*", handle)
      .Patch(".*", handle)
      .Delete(".*", handle);
  server.Answer(client);
}

HttpResponse Gateway::Refuse(const std::string& what) {
  const absl::MutexLock lock(mutex_);
  if (refused_.size() < kMaxRefusalsKept) refused_.insert(absl::StrCat("gateway: ", what));
  return Error(403, absl::StrCat("the gateway serves only plain calls to ",
                                 model_.endpoints(0).name(), ", and not ", what));
}

std::optional<HttpResponse> Gateway::Forward(const GatewayCall& call,
                                             std::vector<std::string> headers, const Fd& client,
                                             const Cancellation& closing) {
  const v1::ModelEndpoint& endpoint = model_.endpoints(0);
  Pace& pace = Pace::Of(endpoint, context_.credentials);
  for (absl::Duration wait; (wait = pace.TakeTurn(absl::Now())) > absl::ZeroDuration();) {
    if (!closing.Sleep(wait)) return std::nullopt;
  }
  absl::StatusOr<Meter::Call> metered = context_.meter.Begin(
      role_, endpoint, std::ssize(call.body) / kBytesPerToken, call.max_tokens);
  if (!metered.ok()) {
    const absl::MutexLock lock(mutex_);
    problem_.Update(metered.status());
    stop_.Cancel();
    return Error(402, metered.status().message());
  }

  const absl::Time started = absl::Now();
  Relay relay(call, client);
  absl::StatusOr<HttpResponse> response =
      HttpStream({.url = call.url,
                  .headers = std::move(headers),
                  .body = call.body,
                  .silence = absl::Seconds(model_.silence_timeout_seconds())},
                 closing, [&](std::string_view bytes) { return relay.Take(bytes); });
  metered->Measure(relay.Count());
  if (relay.began()) {
    pace.NoteServed(absl::Now());
    return std::nullopt;
  }
  // A model that was silent all along may still have been thinking.
  const bool unreachable = absl::IsUnavailable(response.status()) &&
                           absl::Now() - started < absl::Seconds(model_.silence_timeout_seconds());
  if (response.ok() || unreachable) metered->SetUnserved();
  if (!response.ok())
    return Error(502, absl::StrCat(endpoint.name(), ": ", response.status().message()));
  if (const Failure failure = Failure::OfResponse(*response);
      failure.kind == Failure::Kind::kRateLimit)
    pace.NoteLimit(started, absl::Now(),
                   std::min(failure.retry_after.value_or(Backoff(1)), absl::Minutes(1)));
  response->body = MaskKey(endpoint, context_.credentials, response->body);
  return *std::move(response);
}

absl::Status Gateway::problem() const {
  const absl::MutexLock lock(mutex_);
  return problem_;
}

std::set<std::string> Gateway::refused() const {
  const absl::MutexLock lock(mutex_);
  return refused_;
}

}  // namespace snodo
