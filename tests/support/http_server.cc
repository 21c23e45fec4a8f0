#include "tests/support/http_server.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#define CPPHTTPLIB_OPENSSL_SUPPORT
#include <httplib.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "common/base/process.h"
#include "common/tls/certificate.h"
#include "tests/support/testing.h"

namespace snodo::test {

struct HttpServer::State {
  bool Stream(const ServedResponse& served, httplib::DataSink& sink) {
    for (const std::string& piece : served.pieces) sink.write(piece.data(), piece.size());
    if (served.ending == ServedResponse::Ending::kWhole) {
      sink.done();
      return true;
    }
    if (served.ending == ServedResponse::Ending::kFallSilent) {
      ++silent;
      while (!stopping && sink.is_writable())
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
      --silent;
    }
    return false;
  }

  std::unique_ptr<httplib::Server> server;
  bool secure = false;
  socket_t socket = -1;
  int port = 0;
  std::atomic<bool> stopping = false;
  std::atomic<int> silent = 0;
  std::thread thread;
};

HttpServer::HttpServer(std::function<ServedResponse(const ServedRequest&)> handler,
                       const Path& certificate)
    : state_(std::make_unique<State>()) {
  signal(SIGPIPE, SIG_IGN);
  const auto serve = [this, handler = std::move(handler)](const httplib::Request& request,
                                                          httplib::Response& response) {
    ServedRequest seen{
        request.method,     request.path,   {},
        request.body,       request.target, {request.params.begin(), request.params.end()},
        request.remote_port};
    for (const auto& [name, value] : request.headers)
      seen.headers[absl::AsciiStrToLower(name)] = value;
    const ServedResponse served = handler(seen);
    response.status = served.status;
    for (const auto& [name, value] : served.headers) response.set_header(name, value);
    response.set_chunked_content_provider(
        served.content_type,
        [this, served](size_t, httplib::DataSink& sink) { return state_->Stream(served, sink); });
  };
  state_->secure = !certificate.empty();
  if (state_->secure) {
    const TlsIdentity identity = Must(MakeSelfSigned({ServerAddressHere()}));
    const std::string key = certificate.native() + ".key";
    Must(WriteFile(certificate, identity.certificate));
    Must(WriteFile(key, identity.key));
    state_->server = std::make_unique<httplib::SSLServer>(certificate.c_str(), key.c_str());
  } else {
    state_->server = std::make_unique<httplib::Server>();
  }
  httplib::Server& server = *state_->server;
  // Each open connection keeps a thread.
  server.new_task_queue = [] { return new httplib::ThreadPool(8, 1024); };
  server.Get(".*", serve)
      .Post(".*", serve)
      .Put(".*", serve)
      .Patch(".*", serve)
      .set_tcp_nodelay(true)
      .set_keep_alive_timeout(1);
  server.set_socket_options([this](socket_t socket) { state_->socket = socket; });
  state_->port = server.bind_to_any_port(ServerAddressHere());
  // httplib's own backlog is 5, and a connection that overflows it waits a second.
  listen(state_->socket, SOMAXCONN);
  state_->thread = std::thread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
}

HttpServer::~HttpServer() {
  state_->stopping = true;
  state_->server->stop();
  state_->thread.join();
}

int HttpServer::port() const { return state_->port; }

std::string HttpServer::url() const {
  return absl::StrCat(state_->secure ? "https" : "http", "://", ServerAddressHere(), ":", port());
}

int HttpServer::silent_connections() const { return state_->silent; }

namespace {

sockaddr_in Loopback(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

}  // namespace

std::string ServerAddressHere() {
  const std::string own_network = GetEnv("SNODO_TEST_SWITCH");
  return own_network.empty() ? "127.0.0.1" : own_network;
}

int FreePort() {
  const Fd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address = Loopback(0);
  socklen_t size = sizeof address;
  if (bind(probe.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
      getsockname(probe.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0)
    throw std::runtime_error("no port is free");
  return ntohs(address.sin_port);
}

bool IsListening(int port) {
  const Fd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address = Loopback(port);
  return connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace snodo::test
