// Lets a browser call the service methods that the console uses, in protobuf's JSON mapping. They
// pass the gate like any other call.
#pragma once

#include <string>

#include "common/client/client.h"
#include "common/listener/listener.h"

namespace snodo {

// `method` is a bare name, such as `GetTask`. A stream is answered with a line for each message,
// `{"result": ...}`, a last one for an error, and empty ones while nothing happens.
Outgoing CallMethod(const Client& client, std::string_view method, const std::string& request);

}  // namespace snodo
