// Serves HTTP or HTTPS. Keeps httplib, which is slow to compile, in one file.
//
//   ABSL_ASSIGN_OR_RETURN(const Listener listener,
//                         Listener::Start({.address = "127.0.0.1:0"}, [](const Incoming&) {
//                           return Outgoing{.content_type = "text/plain", .body = "ok"};
//                         }));
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/tls/certificate.h"

namespace snodo {

struct Incoming {
  // Empty if it is absent. `name` is in lower case.
  std::string Header(const std::string& name) const;

  std::string method;
  // Decoded, and without the query.
  std::string path;
  // Those of the query, and of a body that is a form.
  std::multimap<std::string, std::string> parameters;
  // By names in lower case. A header that was repeated has its values joined by commas.
  std::map<std::string, std::string> headers;
  std::string body;
  // The caller's IP address.
  std::string peer;
  // Whether the caller has hung up.
  std::function<bool()> gone;
};

// The body of a reply that is sent piece by piece.
struct OutgoingStream {
  // False once the caller has hung up.
  std::function<bool(std::string_view)> write;
  // Whether the caller has hung up, or the listener is stopping.
  std::function<bool()> gone;
};

struct Outgoing {
  int status = 200;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string content_type;
  std::string body;
  // In place of `body`. The reply ends when this returns.
  std::function<void(const OutgoingStream&)> stream;
};

struct ListenerOptions {
  // `HOST:PORT` or `[IPV6]:PORT`. Port 0 takes a free one.
  std::string address;
  std::optional<TlsIdentity> tls;
  // A longer request is answered with 413.
  size_t body_bytes = 1024;
  // Each open connection keeps a thread. Further ones wait.
  size_t connections = 64;
};

// Listens until it is destroyed, which waits for the replies that are under way.
class Listener {
 public:
  // Called from several threads.
  using Handler = std::function<Outgoing(const Incoming&)>;

  static absl::StatusOr<Listener> Start(const ListenerOptions& options, Handler handler);
  Listener(Listener&&) noexcept;
  Listener& operator=(Listener&&) noexcept;
  ~Listener();

  int port() const;

 private:
  struct State;
  explicit Listener(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace snodo
