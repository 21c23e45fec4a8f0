#include "common/listener/listener.h"

#include <re2/re2.h>

#include <atomic>
#include <thread>

// TLS changes the layout of httplib's classes, and tests link a copy without it.
#define CPPHTTPLIB_OPENSSL_SUPPORT
#define httplib httplib_with_tls
#include <httplib.h>

namespace snodo {
namespace {

std::unique_ptr<httplib::Server> MakeServer(const std::optional<TlsIdentity>& tls) {
  if (!tls) return std::make_unique<httplib::Server>();
  return std::make_unique<httplib::SSLServer>(
      httplib::SSLServer::PemMemory{.cert_pem = tls->certificate.c_str(),
                                    .cert_pem_len = tls->certificate.size(),
                                    .key_pem = tls->key.c_str(),
                                    .key_pem_len = tls->key.size()});
}

Incoming Read(const httplib::Request& request) {
  Incoming incoming{.method = request.method,
                    .path = request.path,
                    .parameters = {request.params.begin(), request.params.end()},
                    .body = request.body,
                    .peer = request.remote_addr,
                    .gone = request.is_connection_closed};
  for (const auto& [name, value] : request.headers) {
    const auto [entry, first] = incoming.headers.emplace(absl::AsciiStrToLower(name), value);
    if (!first) absl::StrAppend(&entry->second, ", ", value);
  }
  return incoming;
}

void Write(Outgoing outgoing, std::function<bool()> gone, httplib::Response& response) {
  response.status = outgoing.status;
  for (const auto& [name, value] : outgoing.headers) response.set_header(name, value);
  if (outgoing.stream) {
    response.set_chunked_content_provider(
        outgoing.content_type, [stream = std::move(outgoing.stream), gone = std::move(gone)](
                                   size_t, httplib::DataSink& sink) {
          // To httplib, an empty piece is the end.
          stream({.write =
                      [&](std::string_view bytes) {
                        return bytes.empty() || sink.write(bytes.data(), bytes.size());
                      },
                  .gone = gone});
          sink.done();
          return true;
        });
  } else if (!outgoing.content_type.empty()) {
    response.set_content(std::move(outgoing.body), outgoing.content_type);
  }
}

}  // namespace

std::string Incoming::Header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

struct Listener::State {
  ~State() {
    stopping = true;
    server->stop();
  }

  std::atomic<bool> stopping = false;
  std::unique_ptr<httplib::Server> server;
  int port = 0;
  std::jthread thread;
};

absl::StatusOr<Listener> Listener::Start(const ListenerOptions& options, Handler handler) {
  static const RE2 kAddress(R"((?:([\w.-]+)|\[([\da-fA-F:.]+)\]):(\d{1,5}))");
  std::string host;
  std::string ipv6;
  int port = 0;
  if (!RE2::FullMatch(options.address, kAddress, &host, &ipv6, &port) || port > 65'535) {
    return InvalidArgument("cannot listen on `", options.address,
                           "`; write HOST:PORT, as in 0.0.0.0:9443");
  }
  host += ipv6;

  auto state = std::make_unique<State>();
  state->server = MakeServer(options.tls);
  httplib::Server& server = *state->server;
  if (!server.is_valid()) return InvalidArgument("the TLS certificate or key is not usable");
  const httplib::Server::Handler serve = [handler = std::move(handler),
                                          &stopping = state->stopping](
                                             const httplib::Request& request,
                                             httplib::Response& response) {
    Incoming incoming = Read(request);
    incoming.gone = [&stopping, closed = std::move(incoming.gone)] { return stopping || closed(); };
    Write(handler(incoming), incoming.gone, response);
  };
  // std::regex recurses for each character, so a path's length is bounded here.
  const std::string any = ".{0,1000}";
  server.Get(any, serve).Post(any, serve).Put(any, serve).Delete(any, serve).Options(any, serve);
  server.new_task_queue = [most = options.connections] { return new httplib::ThreadPool(2, most); };
  server.set_keep_alive_timeout(2).set_tcp_nodelay(true).set_payload_max_length(options.body_bytes);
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
    return FailedPrecondition("cannot listen on ", options.address,
                              "; is the port free, and the address one of this machine's?");
  }
  state->port = port;
  state->thread = std::jthread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
  return Listener(std::move(state));
}

Listener::Listener(std::unique_ptr<State> state) : state_(std::move(state)) {}
Listener::Listener(Listener&&) noexcept = default;
Listener& Listener::operator=(Listener&&) noexcept = default;
Listener::~Listener() = default;

int Listener::port() const { return state_->port; }

}  // namespace snodo
