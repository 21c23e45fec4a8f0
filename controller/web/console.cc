#include "controller/web/console.h"

#include <absl/log/log.h>
#include <absl/strings/strip.h>
#include <re2/re2.h>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "controller/store/console_store.h"
#include "controller/store/digest.h"
#include "controller/web/assets.h"
#include "controller/web/gateway.h"
#include "controller/web/replies.h"

namespace snodo {
namespace {

constexpr size_t kRequestBytes = 64 * limits::kKiB;
constexpr size_t kConnections = 1024;
constexpr absl::Duration kDigestInterval = absl::Seconds(10);

void AddSafetyHeaders(Outgoing& reply) {
  // With no trusted types, the browser refuses every way of turning a string into markup.
  reply.headers.insert(
      reply.headers.end(),
      {{"Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src "
        "'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"},
       {"Cross-Origin-Opener-Policy", "same-origin"},
       {"Cross-Origin-Resource-Policy", "same-origin"},
       {"Referrer-Policy", "same-origin"},
       {"X-Content-Type-Options", "nosniff"}});
}

absl::Status CatchUpDigests(Database& database, const Cancellation& stop) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<std::string> projects, ListStaleDigests(database));
  absl::Status first_error;
  for (const std::string& project_id : projects) {
    absl::StatusOr<int64_t> lacking = 1;
    while (lacking.value_or(0) > 0 && !stop.cancelled())
      lacking = AdvanceDigest(database, project_id);
    first_error.Update(lacking.status());
  }
  return first_error;
}

}  // namespace

Console::Console(Backend& backend, ConsoleOptions options)
    : backend_(backend), options_(std::move(options)), sessions_(backend) {}

absl::Status Console::Start(std::shared_ptr<grpc::Channel> channel) {
  const absl::MutexLock lock(mutex_);
  client_.emplace(std::move(channel),
                  [](const absl::Status& error, absl::Duration) { return error; });
  // The CLI and the terminal dashboard read the digest too, so it is kept even if nothing listens.
  digester_ = std::jthread([this] { KeepDigests(); });
  if (!options_.address.empty()) return Listen(options_.address);
  if (options_.url_file.empty() || !Exists(options_.url_file)) return absl::OkStatus();
  // Tasks can run without it.
  if (const absl::Status status = ListenOnLoopback(); !status.ok())
    LOG(WARNING) << "the console does not listen: " << status;
  return absl::OkStatus();
}

void Console::Stop() {
  stopped_.Cancel();
  const absl::MutexLock lock(mutex_);
  listener_.reset();
  digester_ = {};
}

absl::Status Console::Listen(const std::string& address) {
  ABSL_ASSIGN_OR_RETURN(
      listener_,
      Listener::Start({.address = address,
                       .tls = backend_.gate.team() ? std::optional(options_.tls) : std::nullopt,
                       .body_bytes = kRequestBytes,
                       .connections = kConnections},
                      [this](const Incoming& request) { return Serve(request); }));
  port_ = listener_->port();

  return absl::OkStatus();
}

absl::Status Console::ListenOnLoopback() {
  // While nothing of ours held the port, another user's program could have, and an open page would
  // have sent it the session.
  ABSL_RETURN_IF_ERROR(EndConsoleSessions(*backend_.database, std::nullopt));
  std::string earlier;
  if (!RE2::PartialMatch(ReadFile(options_.url_file, limits::kKiB).value_or(""),
                         R"(//(127\.0\.0\.1:\d+))", &earlier) ||
      !Listen(earlier).ok())
    ABSL_RETURN_IF_ERROR(Listen("127.0.0.1:0"));
  return ReplaceFile(options_.url_file, LoopbackUrl() + "\n", 0600);
}

// So that a page seldom finds much to catch up on.
void Console::KeepDigests() {
  do {
    if (const absl::Status status = CatchUpDigests(*backend_.database, stopped_); !status.ok())
      LOG_EVERY_N_SEC(WARNING, 60) << "digesting the history: " << status;
  } while (stopped_.Sleep(kDigestInterval));
}

std::string Console::LoopbackUrl() const { return absl::StrCat("http://127.0.0.1:", port_.load()); }

absl::StatusOr<std::string> Console::PublicUrl() {
  ABSL_ASSIGN_OR_RETURN(const Config config, backend_.team.ReadSettings());
  std::string url = absl::AsciiStrToLower(absl::StripSuffix(config.Text("console.url"), "/"));
  if (!RE2::FullMatch(url, R"(|https://[\w.:\[\]-]+)"))
    return FailedPrecondition(
        "the server's `console.url` must be https://HOST or https://HOST:PORT");
  // As a browser spells an origin.
  return std::string(absl::StripSuffix(url, ":443"));
}

absl::StatusOr<Console::Address> Console::Open() {
  const absl::MutexLock lock(mutex_);
  if (!client_ || stopped_.cancelled())
    return absl::UnavailableError("the controller is starting or stopping");
  if (!listener_ && options_.url_file.empty()) {
    return FailedPrecondition("this controller serves no console; start it with ",
                              backend_.gate.team() ? "--console_listen" : "--console_file");
  }
  if (!listener_) ABSL_RETURN_IF_ERROR(ListenOnLoopback());
  ABSL_ASSIGN_OR_RETURN(std::string url, backend_.gate.team() ? PublicUrl() : LoopbackUrl());
  return Address{std::move(url), port_};
}

absl::Status Console::CheckOrigin(const Incoming& request) {
  const std::string origin = request.Header("origin");
  const bool team = backend_.gate.team();
  if (origin == (team ? "https://" : "http://") + request.Header("host")) return absl::OkStatus();
  // A proxy may have changed the host.
  if (team && !origin.empty() && PublicUrl().value_or("") == origin) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "the request does not come from the console's own page; behind a proxy, set `console.url`");
}

absl::StatusOr<Outgoing> Console::ServeCall(const Incoming& request) {
  ABSL_RETURN_IF_ERROR(CheckOrigin(request));
  if (backend_.stopping.cancelled()) return absl::UnavailableError("the controller is stopping");
  std::string_view name = request.path;
  if (absl::ConsumePrefix(&name, "/session/")) return sessions_.Serve(name, request);
  ABSL_ASSIGN_OR_RETURN(const std::string secret, sessions_.Authenticate(request));
  return CallMethod(client_->WithHeader("authorization", "Bearer " + secret),
                    absl::StripPrefix(name, "/api/"), request.body);
}

Outgoing Console::Serve(const Incoming& request) {
  // Any site can make a name of its own resolve to loopback. A tunnel may change the port.
  static const RE2 kLoopback(R"((?:127\.0\.0\.1|localhost)(?::\d+)?)");
  Outgoing reply{.status = 404};
  if (!backend_.gate.team() && !RE2::FullMatch(request.Header("host"), kLoopback)) {
    reply = ErrorReply(absl::PermissionDeniedError("the console is at " + LoopbackUrl()));
  } else if (request.method == "GET" || request.method == "HEAD") {
    reply = ServeAsset(request);
    if (reply.status == 404 && options_.other_pages) return options_.other_pages(request);
  } else if (request.method == "POST") {
    absl::StatusOr<Outgoing> served = ServeCall(request);
    reply = served.ok() ? *std::move(served) : ErrorReply(served.status());
  }
  AddSafetyHeaders(reply);
  return reply;
}

}  // namespace snodo
