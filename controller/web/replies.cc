#include "controller/web/replies.h"

namespace snodo {
namespace {

int HttpStatusOf(absl::StatusCode code) {
  using enum absl::StatusCode;
  switch (code) {
    case kInvalidArgument:
    case kFailedPrecondition:
    case kOutOfRange:
      return 400;
    case kUnauthenticated:
      return 401;
    case kPermissionDenied:
      return 403;
    case kNotFound:
      return 404;
    case kAborted:
      return 409;
    case kResourceExhausted:
      return 429;
    case kUnavailable:
      return 503;
    default:
      return 500;
  }
}

}  // namespace

std::string ErrorJson(const absl::Status& status) {
  return DumpJson(
      {{"error",
        {{"code", absl::StatusCodeToString(status.code())}, {"message", status.message()}}}});
}

Outgoing JsonReply(std::string json) {
  return {.headers = {{"Cache-Control", "no-store"}},
          .content_type = "application/json",
          .body = std::move(json)};
}

Outgoing ErrorReply(const absl::Status& status) {
  Outgoing reply = JsonReply(ErrorJson(status));
  reply.status = HttpStatusOf(status.code());
  return reply;
}

}  // namespace snodo
