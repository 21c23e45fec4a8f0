// Keeps a listener on loopback to its owner. Without this, other users of the machine could call
// it, and so could any web page, by a form or by pointing its own name at 127.0.0.1.
//
//   Listener::Start({.address = "127.0.0.1:8080"}, GuardLoopback(token, handler));
#pragma once

#include <string>

#include "common/listener/listener.h"

namespace snodo {

// Answers 403 unless `Host`, and `Origin` if there is one, name this machine; then 401 unless the
// request carries `Authorization: Bearer <token>`. An empty `token` admits nobody.
Listener::Handler GuardLoopback(const std::string& token, Listener::Handler handler);

}  // namespace snodo
