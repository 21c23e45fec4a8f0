#include "worker/sandbox/proxy.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <netinet/in.h>
#include <poll.h>
#include <re2/re2.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>

#include "common/base/limits.h"
#include "common/net/http.h"
#include "worker/sandbox/socket_pair.h"

namespace snodo {
namespace {

constexpr size_t kMaxHeaderBytes = 64 * limits::kKiB;
constexpr size_t kMaxRefusalsKept = 20;

struct NamespaceSocket {
  int user;
  int network;
  int socket = -1;
};

// Runs in a child that shares our memory and descriptors, since a process with several threads
// cannot enter a user namespace.
int OpenSocketInside(void* argument) {
  NamespaceSocket& target = *static_cast<NamespaceSocket*>(argument);
  if (setns(target.user, CLONE_NEWUSER) == 0 && setns(target.network, CLONE_NEWNET) == 0) {
    target.socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  }
  _exit(0);
}

absl::StatusOr<Fd> ListenInside(pid_t pid) {
  ABSL_ASSIGN_OR_RETURN(const Fd network,
                        OpenFile(absl::StrCat("/proc/", pid, "/ns/net"), O_RDONLY));
  const Fd user(ioctl(network.get(), NS_GET_USERNS));
  NamespaceSocket target{user.get(), network.get()};
  alignas(16) std::array<char, 64 * limits::kKiB> stack;
  const pid_t child = clone(OpenSocketInside, stack.data() + stack.size(),
                            CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, &target);
  if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));

  // The namespace has only loopback, which may not be up yet.
  return ListenAsProxy(Fd(target.socket), INADDR_ANY);
}

// False if stopped first.
bool Await(int fd, short event, const Cancellation& stop) {
  std::array<pollfd, 2> events = {{{fd, event, 0}, {stop.fd(), POLLIN, 0}}};
  return TEMP_FAILURE_RETRY(poll(events.data(), events.size(), -1)) > 0 && events[1].revents == 0;
}

bool Send(int fd, std::string_view bytes, const Cancellation& stop) {
  while (!bytes.empty() && Await(fd, POLLOUT, stop)) {
    const ssize_t sent = send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN) return false;
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return bytes.empty();
}

// Empty at the end of the stream.
std::string Receive(int fd, const Cancellation& stop) {
  std::string bytes(64 * limits::kKiB, '\0');
  bytes.resize(
      Await(fd, POLLIN, stop) ? std::max<ssize_t>(recv(fd, bytes.data(), bytes.size(), 0), 0) : 0);
  return bytes;
}

void Relay(int from, int to, const Cancellation& stop) {
  for (std::string bytes; !(bytes = Receive(from, stop)).empty() && Send(to, bytes, stop);) {
  }
  shutdown(to, SHUT_WR);
}

struct ProxyRequest {
  // Empty if the client takes the proxy for a server.
  std::string host;
  int port = 80;
  bool tunnel = false;
  // What to send to the host first.
  std::string forwarded;
};

std::optional<ProxyRequest> ParseRequest(std::string_view bytes, size_t header_end) {
  static const RE2 kTunnel(R"(CONNECT ([\w.-]{1,253}):(\d{1,5}) HTTP/1\.[01])");
  static const RE2 kPlain(
      R"(([A-Z]+) (?:http://([\w.-]{1,253})(?::(\d{1,5}))?)?(/\S*)? (HTTP/1\.[01]))");
  const std::vector<std::string_view> lines = absl::StrSplit(bytes.substr(0, header_end), "\r\n");
  ProxyRequest request;
  std::string method;
  std::string path;
  std::string version;
  std::optional<int> port;
  if (RE2::FullMatch(lines[0], kTunnel, &request.host, &request.port)) {
    request.tunnel = true;
  } else if (RE2::FullMatch(lines[0], kPlain, &method, &request.host, &port, &path, &version)) {
    request.port = port.value_or(80);
    // One request to a connection, since the next might be for another host.
    request.forwarded = absl::StrCat(method, " ", path.empty() ? "/" : path, " ", version,
                                     "\r\nConnection: close\r\n");
    for (size_t i = 1; i < lines.size(); ++i) {
      if (absl::StartsWithIgnoreCase(lines[i], "connection:") ||
          absl::StartsWithIgnoreCase(lines[i], "proxy-"))
        continue;
      absl::StrAppend(&request.forwarded, lines[i], "\r\n");
    }
    request.forwarded += "\r\n";
  } else {
    return std::nullopt;
  }
  request.forwarded.append(bytes.substr(header_end + 4));
  return request;
}

std::string Refusal(std::string_view status, std::string_view text) {
  return absl::StrCat("HTTP/1.1 ", status, "\r\nConnection: close\r\nContent-Length: ", text.size(),
                      "\r\n\r\n", text);
}

}  // namespace

bool IsHostAllowed(const std::vector<std::string>& entries, std::string_view host, int port) {
  return std::ranges::any_of(entries, [&](const std::string& entry) {
    const std::pair<std::string_view, std::string_view> allowed =
        absl::StrSplit(entry, absl::MaxSplits(':', 1));
    if (allowed.second.empty() ? port != 80 && port != 443 : allowed.second != absl::StrCat(port))
      return false;
    return allowed.first.starts_with("*.") ? absl::EndsWithIgnoreCase(host, allowed.first.substr(1))
                                           : absl::EqualsIgnoreCase(host, allowed.first);
  });
}

std::string ProxyAuthority() { return absl::StrCat("127.0.0.1:", Proxy::kPort); }

absl::StatusOr<Fd> ListenAsProxy(Fd socket, uint32_t address) {
  const sockaddr_in local{
      .sin_family = AF_INET, .sin_port = htons(Proxy::kPort), .sin_addr = {htonl(address)}};
  const int on = 1;
  if (setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(socket.get(), reinterpret_cast<const sockaddr*>(&local), sizeof local) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0) {
    return absl::ErrnoToStatus(errno, "cannot open the sandbox's proxy");
  }
  return socket;
}

absl::Status Proxy::Start(pid_t pid) {
  ABSL_ASSIGN_OR_RETURN(Fd listener, ListenInside(pid));
  acceptor_ = std::thread([this, listener = std::move(listener)] { Accept(listener); });
  return absl::OkStatus();
}

void Proxy::Stop() {
  stop_.Cancel();
  if (acceptor_.joinable()) acceptor_.join();
  connections_.clear();
}

std::set<std::string> Proxy::refused() const {
  const absl::MutexLock lock(mutex_);
  return refused_;
}

void Proxy::ForgetClosed() {
  connections_.remove_if([](const Connection& connection) { return connection.done.load(); });
}

void Proxy::Adopt(Fd client) {
  ForgetClosed();
  Connection& connection = connections_.emplace_back();
  connection.thread = std::jthread([this, &connection, client = std::move(client)] {
    Serve(client);
    connection.done = true;
  });
}

void Proxy::Accept(const Fd& listener) {
  while (Await(listener.get(), POLLIN, stop_)) {
    ForgetClosed();
    Fd client(connections_.size() < kMaxConnections
                  ? accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)
                  : -1);
    if (client.is_open()) {
      Adopt(std::move(client));
    } else {
      stop_.Sleep(absl::Milliseconds(10));
    }
  }
}

bool Proxy::Admit(const std::string& host, int port) {
  if (IsHostAllowed(allowed_hosts_(), host, port)) return true;
  const absl::MutexLock lock(mutex_);
  if (refused_.size() < kMaxRefusalsKept) refused_.insert(absl::StrCat(host, ":", port));
  return false;
}

void Proxy::Serve(const Fd& client) {
  std::string bytes;
  size_t header_end = 0;
  while ((header_end = bytes.find("\r\n\r\n")) == std::string::npos) {
    const std::string more = Receive(client.get(), stop_);
    if (more.empty() || bytes.append(more).size() > 2 * kMaxHeaderBytes) return;
  }
  const auto refuse = [&](std::string_view status, std::string_view text) {
    Send(client.get(), Refusal(status, text), stop_);
  };
  const std::optional<ProxyRequest> request = ParseRequest(bytes, header_end);
  if (!request || (request->host.empty() && !own_server_))
    return refuse("400 Bad Request", "snodo: not a proxy request\n");

  const std::string authority = absl::StrCat(request->host, ":", request->port);
  std::jthread own;
  absl::StatusOr<Fd> host;
  if (own_server_ && (request->host.empty() || authority == ProxyAuthority())) {
    absl::StatusOr<SocketPair> pair = SocketPair::Create();
    if (!pair.ok()) return;
    host = std::move(pair->near);
    own = std::jthread([this, far = std::move(pair->far)] {
      own_server_(far, stop_);
      shutdown(far.get(), SHUT_RDWR);
    });
  } else if (Admit(request->host, request->port)) {
    host = Connect(authority, stop_);
  } else {
    // Of a refused tunnel, most clients show only the status line.
    const std::string why = absl::StrCat("snodo: ", authority, " is not in sandbox.allowed_hosts");
    return refuse(absl::StrCat("403 Forbidden (", why, ")"), why + "\n");
  }
  if (!host.ok())
    return refuse("502 Bad Gateway",
                  absl::StrCat("snodo: ", authority, ": ", host.status().message(), "\n"));
  if (request->tunnel && !Send(client.get(), "HTTP/1.1 200 Connection established\r\n\r\n", stop_))
    return;
  if (!Send(host->get(), request->forwarded, stop_)) return;
  const std::jthread outgoing([&] { Relay(client.get(), host->get(), stop_); });
  Relay(host->get(), client.get(), stop_);
}

}  // namespace snodo
