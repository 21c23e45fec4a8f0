// What the gateway lets through to a provider, and what it reads from the reply. No I/O.
#pragma once

#include <string>
#include <string_view>

#include "common/base/json.h"
#include "snodo/v1/settings.pb.h"

namespace snodo {

struct GatewayCall {
  v1::WireFormat format = v1::WIRE_FORMAT_UNSPECIFIED;
  // No part of it is the coder's choice.
  std::string url;
  std::string body;
  bool streams = false;
  int64_t max_tokens = 0;
};

// Makes a coder's POST into a call to `model`, of at most its `max_tokens`. PERMISSION_DENIED for
// any other use of the key, and for a call that would have the provider reach other hosts, or use
// what the request does not show.
absl::StatusOr<GatewayCall> AdmitCall(const v1::ModelSettings& model, std::string_view path,
                                      std::string_view body);

// A reply that was not streamed, as an event in which a Wire finds the same counts.
std::string AsEvent(v1::WireFormat format, std::string_view reply);

}  // namespace snodo
