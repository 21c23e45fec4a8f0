// The web console's server. docs/console.md describes the console.
#pragma once

#include <absl/synchronization/mutex.h>

#include <atomic>
#include <optional>
#include <string>
#include <thread>

#include "common/client/client.h"
#include "controller/web/relay.h"
#include "controller/web/sessions.h"

namespace snodo {

struct ConsoleOptions {
  // A team server's `HOST:PORT`. Empty: it has no console.
  std::string address;
  TlsIdentity tls;
  // Is asked for what the console does not have. May be unset.
  Listener::Handler other_pages;
  // On a laptop, where the console's URL is written. If the file is there, it has been asked for.
  Path url_file;
};

// Thread-safe.
class Console {
 public:
  Console(Backend& backend, ConsoleOptions options);

  // `channel` leads to this controller's services.
  absl::Status Start(std::shared_ptr<grpc::Channel> channel);
  // Waits for the replies that are under way.
  void Stop();

  struct Address {
    // With no slash at its end. Empty on a team server that has no `console.url`.
    std::string url;
    int port = 0;
  };
  // On a laptop, begins to listen if need be.
  absl::StatusOr<Address> Open();

  Sessions& sessions() { return sessions_; }
  Relay& relay() { return relay_; }

 private:
  absl::Status Listen(const std::string& address);
  absl::Status ListenOnLoopback();
  void KeepDigests();
  std::string LoopbackUrl() const;
  absl::StatusOr<std::string> PublicUrl();

  Outgoing Serve(const Incoming& request);
  absl::Status CheckOrigin(const Incoming& request);
  absl::StatusOr<Outgoing> ServeCall(const Incoming& request);

  Backend& backend_;
  const ConsoleOptions options_;
  Sessions sessions_;
  Relay relay_;
  Cancellation stopped_;
  std::atomic<int> port_ = 0;

  absl::Mutex mutex_;
  // Set before the listener starts, and not changed after.
  std::optional<Client> client_;
  std::optional<Listener> listener_;
  std::jthread digester_;
};

}  // namespace snodo
