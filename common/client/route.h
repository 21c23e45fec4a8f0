// Turns a server's address into what gRPC dials, and how it proves who is calling.
#pragma once

#include "common/client/client.h"

namespace snodo {

struct Route {
  std::string target;
  std::shared_ptr<grpc::ChannelCredentials> credentials;
};

// Anything over TCP uses TLS, and checks the server's certificate.
absl::StatusOr<Route> RouteTo(const ServerAddress& server);

}  // namespace snodo
