#include "tests/support/http_server.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <httplib.h>

#include <atomic>
#include <csignal>
#include <thread>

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

  httplib::Server server;
  socket_t socket = -1;
  int port = 0;
  std::atomic<bool> stopping = false;
  std::atomic<int> silent = 0;
  std::thread thread;
};

HttpServer::HttpServer(std::function<ServedResponse(const ServedRequest&)> handler)
    : state_(std::make_unique<State>()) {
  signal(SIGPIPE, SIG_IGN);
  const auto serve = [this, handler = std::move(handler)](const httplib::Request& request,
                                                          httplib::Response& response) {
    ServedRequest seen{request.method, request.path, {}, request.body};
    for (const auto& [name, value] : request.headers)
      seen.headers[absl::AsciiStrToLower(name)] = value;
    const ServedResponse served = handler(seen);
    response.status = served.status;
    for (const auto& [name, value] : served.headers) response.set_header(name, value);
    response.set_chunked_content_provider(
        served.content_type,
        [this, served](size_t, httplib::DataSink& sink) { return state_->Stream(served, sink); });
  };
  httplib::Server& server = state_->server;
  // Each open connection keeps a thread.
  server.new_task_queue = [] { return new httplib::ThreadPool(8, 1024); };
  server.Get(".*", serve).Post(".*", serve).set_tcp_nodelay(true).set_keep_alive_timeout(1);
  server.set_socket_options([this](socket_t socket) { state_->socket = socket; });
  state_->port = server.bind_to_any_port("127.0.0.1");
  // httplib's own backlog is 5, and a connection that overflows it waits a second.
  listen(state_->socket, SOMAXCONN);
  state_->thread = std::thread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
}

HttpServer::~HttpServer() {
  state_->stopping = true;
  state_->server.stop();
  state_->thread.join();
}

int HttpServer::port() const { return state_->port; }

std::string HttpServer::url() const { return absl::StrCat("http://127.0.0.1:", port()); }

int HttpServer::silent_connections() const { return state_->silent; }

}  // namespace snodo::test
