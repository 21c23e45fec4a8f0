// An HTTP server on a free loopback port. Keeps httplib, which is slow to compile, in one file.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/base/file.h"

namespace snodo::test {

struct ServedRequest {
  std::string method;
  std::string path;
  // By lower-case name.
  std::map<std::string, std::string> headers;
  std::string body;
  // The path and query, as they were sent.
  std::string target;
  std::map<std::string, std::string> parameters;
  // The same for requests on one connection.
  int client_port = 0;
};

struct ServedResponse {
  enum class Ending { kWhole, kDropConnection, kFallSilent };

  int status = 200;
  std::string content_type = "application/json";
  std::map<std::string, std::string> headers;
  // Each is written separately.
  std::vector<std::string> pieces;
  Ending ending = Ending::kWhole;
};

class HttpServer {
 public:
  // `handler` is called from many threads. With a `certificate`, which is a file to write, it
  // speaks HTTPS under a new one.
  explicit HttpServer(std::function<ServedResponse(const ServedRequest&)> handler,
                      const Path& certificate = {});
  ~HttpServer();

  int port() const;
  std::string url() const;
  // Responses that have fallen silent, and whose client is still there.
  int silent_connections() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Where a test's servers listen: loopback, or in a test's own network the address of its switch.
std::string ServerAddressHere();

// A loopback port that was free a moment ago.
int FreePort();
bool IsListening(int port);

}  // namespace snodo::test
