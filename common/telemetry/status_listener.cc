#include "common/telemetry/status_listener.h"

#include <re2/re2.h>

#include <thread>

// TLS changes the layout of httplib's classes, and tests link a copy without it.
#define CPPHTTPLIB_OPENSSL_SUPPORT
#define httplib httplib_with_tls
#include <httplib.h>

namespace snodo {
namespace {

httplib::Server::Handler Probe(std::function<absl::Status()> check) {
  return [check = std::move(check)](const httplib::Request&, httplib::Response& response) {
    const absl::Status status = check ? check() : absl::OkStatus();
    response.status = status.ok() ? httplib::OK_200 : httplib::ServiceUnavailable_503;
    response.set_content(absl::StrCat(status.ok() ? "ok" : status.message(), "\n"), "text/plain");
  };
}

}  // namespace

struct StatusListener::State {
  explicit State(const TlsIdentity& identity)
      : server({.cert_pem = identity.certificate.c_str(),
                .cert_pem_len = identity.certificate.size(),
                .key_pem = identity.key.c_str(),
                .key_pem_len = identity.key.size()}) {}
  ~State() { server.stop(); }

  httplib::SSLServer server;
  int port = 0;
  std::jthread thread;
};

absl::StatusOr<StatusListener> StatusListener::Start(const std::string& address,
                                                     const TlsIdentity& identity,
                                                     StatusPages pages) {
  static const RE2 kAddress(R"((?:([\w.-]+)|\[([\da-fA-F:.]+)\]):(\d{1,5}))");
  std::string host;
  std::string ipv6;
  int port = 0;
  if (!RE2::FullMatch(address, kAddress, &host, &ipv6, &port) || port > 65'535)
    return InvalidArgument("cannot listen on `", address, "`; write HOST:PORT, as in 0.0.0.0:9443");
  host += ipv6;

  auto state = std::make_unique<State>(identity);
  httplib::Server& server = state->server;
  if (!server.is_valid()) return InvalidArgument("the TLS certificate or key is not usable");
  server.Get("/healthz", Probe(std::move(pages.health)));
  server.Get("/readyz", Probe(std::move(pages.readiness)));
  server.Get("/metrics", [metrics = std::move(pages.metrics)](const httplib::Request&,
                                                              httplib::Response& response) {
    response.set_content(metrics ? metrics() : "", "text/plain; version=0.0.4; charset=utf-8");
  });
  // Each open connection keeps a thread, so none is left idle for long.
  server.new_task_queue = [] { return new httplib::ThreadPool(2, 64); };
  server.set_keep_alive_max_count(1).set_keep_alive_timeout(2).set_payload_max_length(1024);
  // The default is SO_REUSEPORT, which lets a second program take the same port unnoticed.
  server.set_socket_options([](socket_t socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  if (port == 0)
    port = server.bind_to_any_port(host);
  else if (!server.bind_to_port(host, port))
    port = -1;
  if (port < 0) {
    return FailedPrecondition("cannot listen on ", address,
                              "; is the port free, and the address one of this machine's?");
  }
  state->port = port;
  state->thread = std::jthread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
  return StatusListener(std::move(state));
}

StatusListener::StatusListener(std::unique_ptr<State> state) : state_(std::move(state)) {}
StatusListener::StatusListener(StatusListener&&) noexcept = default;
StatusListener& StatusListener::operator=(StatusListener&&) noexcept = default;
StatusListener::~StatusListener() = default;

int StatusListener::port() const { return state_->port; }

}  // namespace snodo
