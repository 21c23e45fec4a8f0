// The only way out of a sandbox: an HTTP proxy on its loopback that connects to allowed hosts.
#pragma once

#include <absl/synchronization/mutex.h>
#include <sys/types.h>

#include <atomic>
#include <functional>
#include <list>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "common/base/cancellation.h"

namespace snodo {

// An entry is `host` (ports 80 and 443), `host:port`, or either with `*.` before a domain.
bool IsHostAllowed(const std::vector<std::string>& entries, std::string_view host, int port);

// Where a command finds the proxy: `host:port`.
std::string ProxyAuthority();

// Makes a TCP socket listen on the proxy's port, at an IPv4 address in host order.
absl::StatusOr<Fd> ListenAsProxy(Fd socket, uint32_t address);

// Serves one command.
class Proxy {
 public:
  static constexpr int kPort = 3128;
  static constexpr size_t kMaxConnections = 128;

  // Serves one request that was made of the proxy's own address, from the socket that it is given.
  using OwnServer = std::function<void(const Fd&, const Cancellation& stop)>;

  // Both are called from any thread; `allowed_hosts` when a connection is asked for.
  explicit Proxy(std::function<std::vector<std::string>()> allowed_hosts,
                 OwnServer own_server = nullptr)
      : allowed_hosts_(std::move(allowed_hosts)), own_server_(std::move(own_server)) {}
  ~Proxy() { Stop(); }

  // Listens inside the network namespace of process `pid`.
  absl::Status Start(pid_t pid);
  // In place of `Start`: serves a connection that was accepted elsewhere. From one thread only.
  void Adopt(Fd client);
  // Closes every connection.
  void Stop();

  // `host:port` of what was turned away.
  std::set<std::string> refused() const;

 private:
  struct Connection {
    std::atomic<bool> done = false;
    std::jthread thread;
  };

  void Accept(const Fd& listener);
  void ForgetClosed();
  void Serve(const Fd& client);
  // Records the refusal if it is not.
  bool Admit(const std::string& host, int port);

  const std::function<std::vector<std::string>()> allowed_hosts_;
  const OwnServer own_server_;
  Cancellation stop_;
  std::thread acceptor_;
  std::list<Connection> connections_;
  mutable absl::Mutex mutex_;
  std::set<std::string> refused_;
};

}  // namespace snodo
