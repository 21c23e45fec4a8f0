// The protocol's methods, in both of its eras. A modern request (2026-07-28) names its version in
// `_meta`; a legacy client begins with `initialize`. Neither leaves any state here.
#pragma once

#include "cli/mcp/served_project.h"

namespace snodo::mcp {

enum ErrorCode {
  kParseError = -32700,
  kInvalidRequest = -32600,
  kMethodNotFound = -32601,
  kInvalidParams = -32602,
  kInternalError = -32603,
  kLegacyResourceNotFound = -32002,
  kHeaderMismatch = -32020,
  kUnsupportedVersion = -32022,
};

// `request` may be anything, and gives the reply its id if it has one.
Json ErrorReply(const Json& request, ErrorCode code, std::string_view message,
                const Json& data = nullptr);

bool IsLegacyVersion(std::string_view version);
bool IsModern(const Json& request);
// The version that a modern request names; empty if it names none.
std::string VersionOf(const Json& request);
// The reply that refuses a modern request for its `_meta`; null if that is in order.
Json RefuseMeta(const Json& request);

// The reply to a request. May take as long as its tool does.
Json Answer(ServedProject& served, const Json& request);

}  // namespace snodo::mcp
